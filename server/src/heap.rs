//! Gives freed memory back to the system.
//!
//! glibc keeps a heap for each thread, each as large as it ever was, so a busy server's resident
//! memory creeps upward for a long time, and stays high after one large `save`.

use std::time::Duration;

const TRIM_INTERVAL: Duration = Duration::from_secs(5);

#[expect(unsafe_code, reason = "the soak benchmark measures the creep")]
unsafe extern "C" {
    // SAFETY: this is glibc's signature. It takes no pointers, and may be called from any thread.
    safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
}

pub async fn keep_trimmed() {
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        malloc_trim(0);
    }
}
