//! Why a command was not applied.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::words::words;

words! {
    ErrorCode {
        Invalid = "invalid",
        NotFound = "not_found",
        Forbidden = "forbidden",
        Limit = "limit",
        RateLimited = "rate_limited",
        /// A relay has lost its host. The message says whether the command may have applied.
        Unavailable = "unavailable",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refusal {
    pub code: ErrorCode,
    pub message: String,
}

impl Refusal {
    pub fn new(code: ErrorCode, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    pub fn limit(message: impl fmt::Display) -> Self {
        Self::new(ErrorCode::Limit, message)
    }
}

impl fmt::Display for Refusal {
    /// A refusal may come from any server, so it is made safe for a terminal here.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&crate::parse::plain(&self.message, 1_000))
    }
}

impl std::error::Error for Refusal {}
