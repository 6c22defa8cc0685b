//! Ballpit's commands, replies, scenes and snapshot codec.
