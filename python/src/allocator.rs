//! The memory of tables. glibc hands freed memory back at once, so that every table would be read into fresh pages.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc's own second is too short for a loop of large reads, which then spends a quarter of its time on zeroing pages.
///
/// The variable `MIMALLOC_PURGE_DELAY` still wins.
#[expect(unsafe_code, reason = "mimalloc has no safe way to set an option")]
pub fn keep_freed_memory_a_while() {
    /// `mi_option_purge_delay` in `mimalloc.h`, which the bindings leave out.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    const MILLISECONDS: std::ffi::c_long = 5000;

    // SAFETY: It stores a number. The module is being imported, so no other thread uses this allocator yet.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY, MILLISECONDS) }
}
