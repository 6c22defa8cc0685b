//! Decides when the server is told what the window shows.

use std::time::Duration;

use ballpit_protocol::stream::View;

/// The least time between two reports. The server's margin round the view covers this much panning.
const PERIOD: Duration = Duration::from_millis(40);

#[derive(Default)]
pub(super) struct ViewReporter {
    pub view: Option<View>,
    /// The last report on this connection, and when it was made.
    reported: Option<(View, Duration)>,
}

impl ViewReporter {
    /// The server has yet to hear of any view.
    pub fn handle_connect(&mut self) {
        self.reported = None;
    }

    pub fn poll_report(&mut self, now: Duration) -> Option<View> {
        let view = self.view?;
        let is_due = self.reported.is_none_or(|(old, at)| old != view && at + PERIOD <= now);
        is_due.then(|| self.reported.insert((view, now)).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changes_are_reported_and_the_last_one_always_is() {
        let mut reporter = ViewReporter::default();
        let reports: Vec<_> = (0..1_000)
            .filter_map(|millis| {
                reporter.view = Some(View { screen: [millis.min(90), 1], area: None });
                if millis == 500 {
                    reporter.handle_connect();
                }
                let report = reporter.poll_report(Duration::from_millis(millis.into()))?;
                Some((millis, report.screen[0]))
            })
            .collect();
        assert_eq!(reports, [(0, 0), (40, 40), (80, 80), (120, 90), (500, 90)]);
    }
}
