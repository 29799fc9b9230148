//! Large arrays on huge pages. With 4 kB pages, the first-touch page faults cost more than several sweeps.

use bytemuck::Pod;

/// A zeroed vector whose pages are committed on first use.
pub fn zeros<T: Pod>(len: usize) -> Vec<T> {
    let mut vector = bytemuck::allocation::zeroed_vec(len);
    advise_huge_pages(bytemuck::cast_slice_mut(&mut vector));
    vector
}

/// Like [`zeros`], but `None` if the allocation fails.
pub fn try_zeros<T: Pod>(len: usize) -> Option<Vec<T>> {
    let mut vector = bytemuck::allocation::try_zeroed_vec(len).ok()?;
    advise_huge_pages(bytemuck::cast_slice_mut(&mut vector));
    Some(vector)
}

/// Like `to_vec`, on huge pages.
pub fn copy_to_vec<T: Pod>(source: &[T]) -> Vec<T> {
    let mut vector = zeros(source.len());
    vector.copy_from_slice(source);
    vector
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let offset = bytes.as_ptr().align_offset(HUGE_PAGE);
    if let Some(aligned) = bytes.get_mut(offset..).filter(|rest| rest.len() >= HUGE_PAGE) {
        // SAFETY: the range lies inside memory that we own, and this advice changes no contents.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), aligned.len(), libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: &mut [u8]) {}
