//! Files are written atomically.

use std::{fs, io};

use certmdp_io::write_whole;

#[test]
fn a_failure_leaves_the_old_file_and_nothing_else() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("kept.csv");
    write_whole(&path, |output| output.write_all(b"old")).unwrap();
    let failing =
        |output: &mut dyn io::Write| output.write_all(&[0; 100_000]).and(Err(io::Error::other("full")));
    assert!(write_whole(&path, failing).unwrap_err().to_string().ends_with("kept.csv: full"));
    assert!(write_whole(directory.path().join("new.csv"), failing).is_err());
    assert!(write_whole(directory.path().join("missing/new.csv"), |_| Ok(())).is_err());
    assert!(write_whole(directory.path(), |_| Ok(())).is_err());
    assert_eq!(
        (fs::read(&path).unwrap(), directory.path().read_dir().unwrap().count()),
        (b"old".to_vec(), 1)
    );
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [link, target, ordinary] = ["link", "target", "ordinary"].map(|name| directory.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("target", &link).unwrap();
    fs::write(&ordinary, "").unwrap();
    write_whole(&link, |output| output.write_all(b"first")).unwrap();
    assert_eq!(mode(&target), mode(&ordinary));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    write_whole(&link, |output| output.write_all(b"second")).unwrap();
    assert_eq!(
        (link.is_symlink(), mode(&target), fs::read(&target).unwrap()),
        (true, 0o640, b"second".to_vec())
    );
}

/// `/dev/stdout` is such a path if the shell has redirected the output to a file.
#[cfg(target_os = "linux")]
#[test]
fn an_open_descriptor_is_written_in_place() {
    use std::io::Write;
    use std::os::fd::AsRawFd;
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"before ").unwrap();
    write_whole(format!("/dev/fd/{}", file.as_raw_fd()), |output| output.write_all(b"after")).unwrap();
    assert_eq!(fs::read(&file).unwrap(), b"before after");
}
