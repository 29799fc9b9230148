//! One pass over a workbook's archive, for the facts that the parser does not report cheaply.

use std::io::{self, Read, Seek};

use memchr::memmem;
use zip::ZipArchive;

use crate::Error;
use crate::unpack::ExpansionLimiter;

/// Consecutive blocks overlap by more than the length of any pattern.
const OVERLAP_BYTES: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct ArchiveScan {
    /// Libraries that write formulas without evaluating them ask the spreadsheet to recalculate on loading.
    pub(super) requests_recalculation: bool,
    /// Excel records the order in which it evaluated the formulas. Libraries that evaluate none write no such part.
    pub(super) has_calculation_chain: bool,
    /// If false, no sheet needs a second pass for its merged ranges.
    pub(super) may_have_merged_cells: bool,
}

/// Decompresses every member, since the sizes that an archive declares may be false.
pub(super) fn scan_archive(
    archive: &mut ZipArchive<impl Read + Seek>,
    size: u64,
) -> Result<ArchiveScan, Error> {
    let (mut scan, mut total_bytes, mut block) = (ArchiveScan::default(), 0, Vec::new());
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(io::Error::from)?;
        let name = member.name().map_err(io::Error::from)?.to_ascii_lowercase();
        let (mut member, mut member_bytes) = (ExpansionLimiter::for_member(member, size, total_bytes), 0);
        block.clear();
        while let byte_count @ 1.. = member.by_ref().take(1 << 16).read_to_end(&mut block)? {
            let contains = |pattern: &str| memmem::find(&block, pattern.as_bytes()).is_some();
            scan.may_have_merged_cells |= contains("mergeCells");
            scan.requests_recalculation |= name.ends_with("workbook.xml")
                && ["fullCalcOnLoad=\"1", "fullCalcOnLoad=\"true", "calcId=\"124519\" calcMode=\"manual"]
                    .into_iter()
                    .any(contains);
            block.drain(..block.len().saturating_sub(OVERLAP_BYTES));
            member_bytes += byte_count as u64;
        }
        total_bytes += member_bytes;
        scan.has_calculation_chain |= name.ends_with("calcchain.xml");
        // The parser keeps all shared strings in memory, in up to about three times their size in XML.
        if name.ends_with("sharedstrings.xml") {
            let describe = || "the text of this workbook".into();
            certmdp::memory::check_available(3.0 * member_bytes as f64, 0.0, describe)
                .map_err(Error::invalid_input)?;
        }
    }
    Ok(scan)
}
