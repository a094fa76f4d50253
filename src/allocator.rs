//! glibc hands memory back after each large file, and faults it in again for the next. A
//! simulation and its git processes are short-lived, so they keep it.

const MMAP_THRESHOLD: i32 = 4 << 20;
const TRIM_THRESHOLD: i32 = 16 << 20;
const TOP_PAD: i32 = 2 << 20;

pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    for (setting, bytes) in [
        (libc::M_MMAP_THRESHOLD, MMAP_THRESHOLD),
        (libc::M_TRIM_THRESHOLD, TRIM_THRESHOLD),
        (libc::M_TOP_PAD, TOP_PAD),
    ] {
        // SAFETY: it takes two numbers, and changes only when memory is asked for and handed back.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

/// The environment that does the same for another program.
pub fn variables_to_keep_freed_memory() -> [(&'static str, String); 3] {
    [
        ("MALLOC_MMAP_THRESHOLD_", MMAP_THRESHOLD.to_string()),
        ("MALLOC_TRIM_THRESHOLD_", TRIM_THRESHOLD.to_string()),
        ("MALLOC_TOP_PAD_", TOP_PAD.to_string()),
    ]
}
