//! The timeline: a slider back through the last minute, and the marks from before that.

use std::time::Duration;

use ballpit_protocol::{
    Command,
    command::Rewind,
    limits::TICKS_PER_SECOND,
    reply::{MarkInfo, MarkReason},
};
use egui::Ui;
use egui_phosphor::regular as icon;

use super::{
    UiState,
    slider::slider,
    widgets::{Chip, list_row, note, section, value_row},
};

const REFRESH: Duration = Duration::from_millis(500);
const MAX_LISTED: usize = 50;

pub fn show(ui: &mut Ui, UiState { session, history, queries, .. }: &mut UiState) {
    queries.history.poll(session, REFRESH, &Command::History);
    let Some(past) = &queries.history.answer else { return };
    let (back, reach) = history.timeline().unwrap_or((0, past.ticks));
    let seconds = |ticks: u64| ticks as f64 / f64::from(TICKS_PER_SECOND);
    section(ui, "Timeline");
    let moment = if back == 0 { "now".into() } else { format!("{:.2} s back", seconds(back)) };
    value_row(ui, &format!("The last {:.0} s", seconds(reach)), moment);
    let share = 1.0 - back as f32 / reach.max(1) as f32;
    if let Some(share) = slider(ui, ui.available_width(), share) {
        history.scrub(session, ((1.0 - share) * reach as f32).round() as u64, reach);
    }
    note(ui, "Drag it back, for everyone. Resume goes on from there.");

    section(ui, "Go back to");
    if Chip::with_icon(icon::BOOKMARK_SIMPLE, "Mark this moment").show(ui, ui.available_width()) {
        session.send(&Command::Mark(Default::default()));
    }
    for mark in past.marks.iter().rev().take(MAX_LISTED) {
        if list_row(ui, None, &describe(mark), &age(mark.age), false) {
            history.replace(
                session,
                &Command::Rewind(Rewind::Mark { mark: mark.mark }),
                Some("Went back".into()),
            );
        }
    }
}

fn describe(mark: &MarkInfo) -> String {
    let reason = match mark.reason {
        MarkReason::Mark => "A host's mark",
        MarkReason::Load => "Before a load",
        MarkReason::Reset => "Before a reset",
        MarkReason::ClearPaint => "Before Clear paint",
        MarkReason::Remove => "Before removing all",
        MarkReason::Undo => "Before undoing a player",
        MarkReason::Rewind => "Before a rewind",
        MarkReason::Timer => "As it was",
    };
    mark.name.as_deref().unwrap_or(reason).into()
}

fn age(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds} s ago"),
        60..7_200 => format!("{} min ago", seconds / 60),
        _ => format!("{} h ago", seconds / 3_600),
    }
}
