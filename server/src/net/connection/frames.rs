//! The WebSocket frames that wait for one client's socket.
//!
//! Framing is done here and not by tungstenite, which would copy each snapshot into a buffer of
//! each connection, and could send only from that connection's task. This queue holds references
//! to bytes that all clients share.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};
use tokio_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Control, OpCode},
};

/// This many pings and pongs may pile up behind a socket that takes nothing.
const MAX_QUEUED_CONTROLS: u32 = 16;

#[derive(Default)]
pub struct FrameQueue {
    /// The headers and the pieces of the payloads, in order.
    pieces: VecDeque<Bytes>,
    /// How many bytes have ever been queued, and how many of those the socket has taken.
    queued: u64,
    written: u64,
    /// How many control frames were reserved since the queue was last empty.
    controls: u32,
    is_closed: bool,
}

impl FrameQueue {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Nothing may follow a closing frame, and nothing can follow an error.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn queued(&self) -> u64 {
        self.queued
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    /// Queues one frame, whose payload is the concatenation of `payload`.
    pub fn push<const N: usize>(&mut self, opcode: OpCode, is_final: bool, payload: [Bytes; N]) {
        if self.is_closed {
            return;
        }
        let (mut header, length) =
            (Vec::with_capacity(10), payload.iter().map(Bytes::len).sum::<usize>());
        let frame = FrameHeader { is_final, opcode, ..FrameHeader::default() };
        frame.format(length as u64, &mut header).expect("a Vec takes any write");
        self.queued += (header.len() + length) as u64;
        self.pieces.push_back(header.into());
        self.pieces.extend(payload);
        self.is_closed = opcode == OpCode::Control(Control::Close);
    }

    /// Whether there is room for a ping or a pong that is not tied to any data.
    pub fn reserve_control(&mut self) -> bool {
        self.controls = self.controls.saturating_add(1);
        self.controls <= MAX_QUEUED_CONTROLS
    }

    /// Overwrites `buffer` with the next bytes to send, up to `limit` of them.
    pub fn peek(&self, buffer: &mut Vec<u8>, limit: usize) {
        buffer.clear();
        for piece in &self.pieces {
            buffer.extend_from_slice(&piece[..piece.len().min(limit - buffer.len())]);
            if buffer.len() == limit {
                break;
            }
        }
    }

    /// Drops the bytes that the socket has taken.
    pub fn advance(&mut self, mut bytes: usize) {
        self.written += bytes as u64;
        while let Some(sent) = self.pieces.pop_front_if(|piece| piece.len() <= bytes) {
            bytes -= sent.len();
        }
        match self.pieces.front_mut() {
            Some(partly_sent) => partly_sent.advance(bytes),
            None => self.controls = 0,
        }
    }

    /// Drops everything, because the socket has broken.
    pub fn abort(&mut self) {
        (self.is_closed, self.pieces) = (true, VecDeque::new());
    }
}

#[cfg(test)]
mod tests {
    use tokio_tungstenite::tungstenite::protocol::frame::coding::Data;

    use super::*;

    #[test]
    fn frames_come_out_whole_through_short_writes_and_none_follows_a_close() {
        let mut frames = FrameQueue::default();
        frames.push(OpCode::Data(Data::Text), true, ["hel".into(), "lo".into()]);
        frames.push(OpCode::Control(Control::Close), true, []);
        frames.push(OpCode::Data(Data::Text), true, ["late".into()]);
        let (mut sent, mut buffer) = (Vec::<u8>::new(), Vec::new());
        while !frames.is_empty() {
            frames.peek(&mut buffer, 4);
            let taken = buffer.len().min(3);
            sent.extend(&buffer[..taken]);
            frames.advance(taken);
        }
        assert_eq!(sent, b"\x81\x05hello\x88\x00");
    }
}
