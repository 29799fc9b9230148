//! Rejects an allocation that exceeds the available memory, before the allocator or the kernel ends the
//! process.

mod available;
mod limits;

pub use available::allot_memory;
use available::{LIMIT_VARIABLE, measure_address_space_headroom, measure_available_memory};

use crate::ModelError;
use crate::interrupt::check_interrupt;

/// Smaller allocations are not checked, as the measurement would be a noticeable part of their cost.
pub(crate) const MIN_CHECKED_BYTES: f64 = 64e6;

/// Rejects work that needs `required_bytes` in total, of which `allocated_bytes` are allocated already.
/// `describe_subject` gives the subject of the error message. Sizes are floats so that they cannot overflow.
pub fn check_available(
    required_bytes: f64,
    allocated_bytes: f64,
    describe_subject: impl FnOnce() -> String,
) -> Result<(), ModelError> {
    let additional_bytes = required_bytes - allocated_bytes;
    check_allocation(additional_bytes, additional_bytes, allocated_bytes, describe_subject)
}

/// Whether an optional allocation of this size fits.
pub fn is_available(bytes: usize) -> bool {
    check_available(bytes as f64, 0.0, String::new).is_ok()
}

/// Checks an allocation that adds `virtual_bytes` to the address space, and `resident_bytes` to the pages in use.
pub(crate) fn check_allocation(
    resident_bytes: f64,
    virtual_bytes: f64,
    allocated_bytes: f64,
    describe_subject: impl FnOnce() -> String,
) -> Result<(), ModelError> {
    if resident_bytes.max(virtual_bytes) < MIN_CHECKED_BYTES {
        return Ok(());
    }
    let Some(available) = measure_available_memory().map_err(ModelError::new)? else { return Ok(()) };
    let (required_bytes, available_bytes, cause) = if resident_bytes > available.resident_bytes {
        (resident_bytes, available.resident_bytes, "")
    } else if virtual_bytes > available.virtual_bytes {
        (virtual_bytes, available.virtual_bytes, " under `ulimit -v` and `ulimit -d`")
    } else {
        return Ok(());
    };
    Err(ModelError::new(format!(
        "{} needs at least {} of memory, but {} is available{cause}. Make it smaller, free some memory, or spread \
         it over several machines with certmdp-mpi. To try anyway, set {LIMIT_VARIABLE}=inf",
        describe_subject(),
        format_gigabytes(allocated_bytes + required_bytes),
        format_gigabytes(allocated_bytes + available_bytes)
    )))
}

pub(crate) fn format_gigabytes(bytes: f64) -> String {
    format!("{:.*} GB", if bytes < 1e10 { 2 } else { 1 }, bytes / 1e9)
}

/// Checks memory and interrupts at intervals, for buffers whose final size is unknown.
#[derive(Clone, Debug, Default)]
pub struct GrowthGuard {
    next_poll_bytes: usize,
    last_measured_bytes: usize,
    /// The size at which a buffer below [`MIN_CHECKED_BYTES`] is next compared with the address space limit.
    next_headroom_check_bytes: usize,
}

impl GrowthGuard {
    const POLL_INTERVAL_BYTES: usize = 1 << 18;
    const MEASUREMENT_INTERVAL_BYTES: usize = 1 << 24;
    const MIN_HEADROOM_CHECK_BYTES: usize = 1 << 21;

    /// Returns an error unless buffers that hold `buffer_bytes` in total can grow further. An estimate is
    /// enough, as the process's real usage is measured. Most calls cost one comparison.
    #[inline]
    pub fn check(
        &mut self,
        buffer_bytes: usize,
        describe_subject: impl FnOnce() -> String,
    ) -> Result<(), ModelError> {
        if buffer_bytes < self.next_poll_bytes { Ok(()) } else { self.poll(buffer_bytes, describe_subject) }
    }

    #[cold]
    fn poll(
        &mut self,
        buffer_bytes: usize,
        describe_subject: impl FnOnce() -> String,
    ) -> Result<(), ModelError> {
        check_interrupt()?;
        let bytes = buffer_bytes as f64;
        let is_due = if bytes < MIN_CHECKED_BYTES {
            self.is_near_address_space_limit(buffer_bytes)
        } else {
            buffer_bytes.saturating_sub(self.last_measured_bytes) >= Self::MEASUREMENT_INTERVAL_BYTES
        };
        if is_due {
            // A full `Vec` doubles its address space, and a full hash table is copied.
            check_allocation(
                MIN_CHECKED_BYTES + bytes / 8.0,
                MIN_CHECKED_BYTES + bytes,
                bytes,
                describe_subject,
            )?;
            self.last_measured_bytes = buffer_bytes;
        }
        self.next_poll_bytes = buffer_bytes.saturating_add(Self::POLL_INTERVAL_BYTES);
        Ok(())
    }

    /// A tight `ulimit -v` is exhausted before the buffers reach [`MIN_CHECKED_BYTES`]. Under a limit, the headroom is
    /// measured each time that they grow by a quarter; without one, only once.
    fn is_near_address_space_limit(&mut self, buffer_bytes: usize) -> bool {
        if buffer_bytes < self.next_headroom_check_bytes.max(Self::MIN_HEADROOM_CHECK_BYTES) {
            return false;
        }
        let headroom_bytes = measure_address_space_headroom();
        self.next_headroom_check_bytes =
            headroom_bytes.map_or(usize::MAX, |_| buffer_bytes + buffer_bytes / 4);
        headroom_bytes
            .is_some_and(|bytes| bytes < (2 * buffer_bytes + 4 * Self::MIN_HEADROOM_CHECK_BYTES) as f64)
    }
}
