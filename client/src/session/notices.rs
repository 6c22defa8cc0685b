//! Toast notifications: short messages that show for a while, then go.

use std::time::Duration;

const MAX_NOTICES: usize = 3;
/// A notice stays for this long, plus the time that it takes to read.
const BASE_DURATION: Duration = Duration::from_millis(2_500);
const PER_CHARACTER: Duration = Duration::from_millis(40);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Info,
    Warning,
}

#[derive(Debug)]
pub struct Notice {
    pub severity: Severity,
    pub text: String,
    pub until: Duration,
}

#[derive(Default)]
pub struct Notices(Vec<Notice>);

impl Notices {
    /// Posting a text that already shows only keeps it up for longer.
    pub fn post(&mut self, severity: Severity, text: impl ToString, now: Duration) {
        let text = text.to_string();
        let until = now + BASE_DURATION + PER_CHARACTER * text.len().min(200) as u32;
        self.0.retain(|notice| notice.text != text);
        if self.0.len() == MAX_NOTICES {
            self.0.remove(0);
        }
        self.0.push(Notice { severity, text, until });
    }

    /// The notices that have not expired, oldest first.
    pub fn showing(&self, now: Duration) -> impl Iterator<Item = &Notice> {
        self.0.iter().filter(move |notice| notice.until > now)
    }
}
