//! The ways in which a system asks a process to stop. Each of them leads to the last save.

use std::io;

use futures_util::future::select_all;

/// Listens from this call on, so that a signal just after the first line of output is not missed.
#[cfg(unix)]
pub fn stop_requested() -> io::Result<impl Future<Output = ()> + use<>> {
    use tokio::signal::unix::{SignalKind, signal};
    let hangup = (!is_hangup_ignored()).then(SignalKind::hangup);
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
    let mut signals = kinds.map(signal).collect::<io::Result<Vec<_>>>()?;
    Ok(async move {
        select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    })
}

/// `nohup` starts a program with SIGHUP ignored, and a handler would undo that.
#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe call reads how a signal is handled")]
fn is_hangup_ignored() -> bool {
    // SAFETY: all zeros are a valid `sigaction`. With a null new action, the call changes nothing,
    // and only writes to `current`.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

/// When the console closes, Windows gives the process about five seconds to finish.
#[cfg(windows)]
pub fn stop_requested() -> io::Result<impl Future<Output = ()> + use<>> {
    use futures_util::FutureExt;
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
    let mut events = (ctrl_c()?, ctrl_break()?, ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        let (interrupt, quit, close, shutdown) = &mut events;
        let (interrupt, quit) = (interrupt.recv().boxed(), quit.recv().boxed());
        select_all([interrupt, quit, close.recv().boxed(), shutdown.recv().boxed()]).await;
    })
}
