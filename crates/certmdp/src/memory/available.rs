//! Measures the memory that this process can still allocate.

use std::path::Path;
use std::sync::OnceLock;

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use super::limits::{read_address_space_headroom, read_cgroup_headroom};

/// Holds the gigabytes that the whole process may use, in place of what the system reports.
pub(super) const LIMIT_VARIABLE: &str = "CERTMDP_MEMORY_GB";
const PROCESS_DIRECTORY: &str = "/proc/self";
/// Address space left for thread stacks and for allocations too small to be checked.
const ADDRESS_SPACE_RESERVE_BYTES: f64 = 128e6;

/// This process's share of a machine that runs several ranks.
static ALLOTTED_BYTES: OnceLock<f64> = OnceLock::new();

pub(super) struct AvailableMemory {
    /// The further bytes that the process can write to.
    pub(super) resident_bytes: f64,
    /// The further bytes that it can map, whether or not it writes to them.
    pub(super) virtual_bytes: f64,
}

/// Makes this process count on only a share of the memory that is available now, as `ranks` ranks on its machine
/// will all fill theirs at the same time. Only the first call counts.
pub fn allot_memory(ranks: usize) {
    if let Some((free_bytes, used_bytes)) = measure_system_memory().filter(|_| ranks > 1) {
        ALLOTTED_BYTES.get_or_init(|| used_bytes + free_bytes / ranks as f64);
    }
}

/// Returns `None` if the check is turned off or the system reports nothing, and an error for an invalid limit.
pub(super) fn measure_available_memory() -> Result<Option<AvailableMemory>, String> {
    let limit_bytes = read_configured_limit()?;
    if limit_bytes == Some(f64::INFINITY) {
        return Ok(None);
    }
    let Some((free_bytes, used_bytes)) = measure_system_memory() else { return Ok(None) };
    let resident_bytes = match (limit_bytes, ALLOTTED_BYTES.get()) {
        (Some(limit_bytes), _) => limit_bytes - used_bytes,
        (None, Some(allotted_bytes)) => free_bytes.min(allotted_bytes - used_bytes),
        (None, None) => free_bytes,
    };
    let virtual_bytes = read_address_space_headroom(Path::new(PROCESS_DIRECTORY))
        .map_or(f64::INFINITY, |bytes| bytes as f64 - ADDRESS_SPACE_RESERVE_BYTES);
    Ok(Some(AvailableMemory {
        resident_bytes: resident_bytes.max(0.0),
        virtual_bytes: virtual_bytes.max(0.0),
    }))
}

/// The bytes that the process can still map, without a reserve. Returns `None` if the address space is unlimited or
/// the check is turned off. Much cheaper than [`measure_available_memory`].
pub(super) fn measure_address_space_headroom() -> Option<f64> {
    let headroom_bytes = read_address_space_headroom(Path::new(PROCESS_DIRECTORY))?;
    (read_configured_limit() != Ok(Some(f64::INFINITY))).then_some(headroom_bytes as f64)
}

fn read_configured_limit() -> Result<Option<f64>, String> {
    let Some(text) = std::env::var_os(LIMIT_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    match text.to_str().and_then(|text| text.parse::<f64>().ok()) {
        Some(gigabytes) if gigabytes >= 0.0 => Ok(Some(1e9 * gigabytes)),
        _ => Err(format!("{LIMIT_VARIABLE} is {text:?}; set it to a number of gigabytes, or to inf")),
    }
}

/// Returns the bytes of memory and swap that the system can still give this process, and its resident set size.
fn measure_system_memory() -> Option<(f64, f64)> {
    let (mut system, process_id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory_specifics(MemoryRefreshKind::everything());
    let refresh_kind = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[process_id]), false, refresh_kind);
    let free_bytes =
        read_cgroup_headroom(Path::new(PROCESS_DIRECTORY), system.available_memory(), system.free_swap());
    Some((free_bytes as f64, system.process(process_id)?.memory() as f64))
}
