//! Gives freed memory back to the system.
//!
//! glibc keeps an arena for each thread, each as large as it ever was, so a busy server's resident
//! memory would creep upward for a long time, and stay high after one large `save`.

use std::{ffi::c_int, time::Duration};

const M_TRIM_THRESHOLD: c_int = -1;
const M_MMAP_THRESHOLD: c_int = -3;
const M_ARENA_MAX: c_int = -8;
const TRIM_INTERVAL: Duration = Duration::from_secs(5);

// SAFETY: these are glibc's signatures. Neither takes a pointer, and both take its locks.
#[expect(unsafe_code, reason = "the soak benchmark measures the creep")]
unsafe extern "C" {
    safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    safe fn malloc_trim(pad: usize) -> c_int;
}

/// Makes threads that start later share one arena, as only the first can be trimmed at its end.
pub fn configure() {
    mallopt(M_ARENA_MAX, 1);
    // This is fixed, or each large block that is freed would raise it. Below it are the buffers of the
    // largest snapshots, which are slow to map afresh; above it the large replies.
    mallopt(M_MMAP_THRESHOLD, 24 << 20);
    // A snapshot's buffers come and go 60 times a second, and must not shrink it each time.
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

pub async fn keep_trimmed() {
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        malloc_trim(0);
    }
}
