//! What the server takes from the operating system: a port, files, memory and signals.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, TcpSocket};

/// Connections that the kernel holds while a burst is being accepted.
const BACKLOG: u32 = 1024;

/// Listens on the first address that can be bound.
pub fn listen(addresses: &[SocketAddr]) -> io::Result<TcpListener> {
    let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
    for &address in addresses {
        outcome = outcome.or_else(|_| listen_on(address));
    }
    outcome
}

/// `[::]` means every address of both families on every system, also on one that has only IPv4.
fn listen_on(mut address: SocketAddr) -> io::Result<TcpListener> {
    let mut socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    if address.ip() == Ipv6Addr::UNSPECIFIED {
        if let Ok(socket) = &socket {
            socket2::SockRef::from(socket).set_only_v6(false)?;
        } else {
            address.set_ip(Ipv4Addr::UNSPECIFIED.into());
            socket = TcpSocket::new_v4();
        }
    }
    let socket = socket?;
    // A restart need not wait for old connections to expire. On Windows this would share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Under the usual soft limit of 1,024 files, a flood of clients would leave none for probes or the
/// database. Returns the limit.
#[cfg(target_os = "linux")]
pub fn allow_most_files() -> usize {
    let mut files = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls take a pointer to a live `rlimit`, and keep nothing.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut files);
        libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: files.rlim_max, ..files });
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut files);
    }
    files.rlim_cur as usize
}

#[cfg(not(target_os = "linux"))]
pub fn allow_most_files() -> usize {
    usize::MAX
}

pub fn own_program() -> io::Result<PathBuf> {
    // This link holds even after an upgrade has replaced the file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

pub fn available_memory() -> Result<usize> {
    let mut system =
        sysinfo::System::new().context("cannot tell how much memory there is; set --memory-mb")?;
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(
            sysinfo::ProcessesToUpdate::Some(&[pid]),
            false,
            sysinfo::ProcessRefreshKind::nothing(),
        );
        system.process(pid)?.cgroup_limits()
    });
    let limits =
        [own, system.cgroup_limits()].into_iter().flatten().map(|limits| limits.total_memory);
    Ok(limits.fold(system.total_memory(), u64::min) as usize)
}

#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
