//! Finds out whether the other end of a connection is a program of this process's own user.
//!
//! Headers cannot reveal every proxy, and every user of a machine can reach its loopback address.

use std::net::SocketAddr;

/// The two ends of an accepted TCP connection.
#[derive(Clone, Copy)]
pub struct Endpoints {
    pub local: SocketAddr,
    pub peer: SocketAddr,
}

impl Endpoints {
    #[cfg(target_os = "linux")]
    pub fn peer_is_own_user(self) -> bool {
        let is_own = |owner| owner == rustix::process::geteuid().as_raw();
        self.is_loopback() && linux::owner(self.peer, self.local).is_ok_and(is_own)
    }

    /// Only Linux is asked who owns the socket. Elsewhere, every loopback peer counts.
    #[cfg(not(target_os = "linux"))]
    pub fn peer_is_own_user(self) -> bool {
        self.is_loopback()
    }

    fn is_loopback(self) -> bool {
        [self.local, self.peer].iter().all(|end| end.ip().to_canonical().is_loopback())
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        io,
        net::{IpAddr, SocketAddr},
    };

    use bytes::BufMut;
    use rustix::net::{
        AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send,
        socket_with,
    };

    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    /// The size of an `nlmsghdr` followed by an `inet_diag_req_v2`.
    const REQUEST_BYTES: u32 = 72;
    /// Offsets in the reply, which is an `nlmsghdr` followed by an `inet_diag_msg`.
    const TYPE_AT: usize = 4;
    const STATE_AT: usize = 17;
    const UID_AT: usize = 80;
    const INODE_AT: usize = 84;
    const TCP_LISTEN: u8 = 10;

    /// The user id of the open TCP socket at `source` that is connected to `destination`.
    ///
    /// This is one hash lookup through sock_diag(7), whereas `/proc/net/tcp` lists every socket.
    /// The request is written by hand, because a library for it would add five crates.
    pub fn owner(source: SocketAddr, destination: SocketAddr) -> io::Result<u32> {
        let addresses = [source, destination].map(|end| end.ip().to_canonical());
        let family = if addresses[0].is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
        let mut request = Vec::new();
        request.put_u32_ne(REQUEST_BYTES);
        request.put_u16_ne(SOCK_DIAG_BY_FAMILY);
        request.put_u16_ne(libc::NLM_F_REQUEST as u16);
        request.put_bytes(0, 8); // No sequence number or port id is needed.
        request.put_slice(&[family as u8, libc::IPPROTO_TCP as u8, 0, 0]);
        request.put_u32_ne(u32::MAX); // The socket may be in any state.
        request.put_u16(source.port());
        request.put_u16(destination.port());
        for address in addresses {
            match address {
                IpAddr::V4(v4) => request.put_u128(u128::from(v4.to_bits()) << 96),
                IpAddr::V6(v6) => request.put_u128(v6.to_bits()),
            }
        }
        request.put_u32_ne(0); // It may be on any interface.
        request.put_bytes(0xff, 8); // It may have any cookie.

        let (kind, flags) = (SocketType::DGRAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK);
        let kernel = socket_with(AddressFamily::NETLINK, kind, flags, Some(netlink::SOCK_DIAG))?;
        send(&kernel, &request, SendFlags::empty())?;
        let mut reply = [0; 256];
        recv(&kernel, &mut reply[..], RecvFlags::empty())?;

        let word = |at: usize| u32::from_ne_bytes(std::array::from_fn(|byte| reply[at + byte]));
        let found = reply[TYPE_AT..].starts_with(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
        // A closed socket has no inode and seems to be root's. Once it has gone altogether, the
        // lookup falls back on any socket that listens on its port.
        let is_open = word(INODE_AT) != 0 && reply[STATE_AT] != TCP_LISTEN;
        if found && is_open { Ok(word(UID_AT)) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn only_an_open_connection_of_ours_counts_as_our_own() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let local = listener.local_addr().unwrap();
        let client = TcpStream::connect(local).unwrap();
        let (_accepted, peer) = listener.accept().unwrap();
        assert!(Endpoints { local, peer }.peer_is_own_user());
        assert!(
            !Endpoints { local: "127.0.0.2:1".parse().unwrap(), peer: local }.peer_is_own_user()
        );
        drop(client);
        assert!(!Endpoints { local, peer }.peer_is_own_user());
    }
}
