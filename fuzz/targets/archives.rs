//! UMB and NumPy files. Checksums would reject nearly every mutation, so the input is a list of members, which is
//! packed here: a name, a line feed and the content, with `@@` between members.

#![no_main]

use std::io::Write;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut members, mut rest) = (Vec::new(), input);
    while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
        let (name, after) = (String::from_utf8_lossy(&rest[..end]), &rest[end + 1..]);
        let len = after.windows(2).position(|pair| pair == b"@@").unwrap_or(after.len());
        members.push((name, &after[..len]));
        rest = after.get(len + 2..).unwrap_or_default();
    }
    if members.iter().any(|(name, _)| name.ends_with(".npy")) {
        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let stored =
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        for (name, content) in members {
            if archive.start_file(name, stored).is_ok() {
                archive.write_all(content).unwrap();
            }
        }
        return certmdp_fuzz::check_invariants(archive.finish().unwrap().get_ref());
    }
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        // A member whose name tar rejects is omitted.
        let _ = archive.append_data(&mut header, &*name, content);
    }
    certmdp_fuzz::check_invariants(&archive.into_inner().unwrap());
});
