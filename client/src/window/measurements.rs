//! The server's own figures for the charts and the inspectors. They are asked for only while they
//! show.

mod quantity;
mod series;

use std::time::Duration;

use ballpit_protocol::{
    BallId, Command, Tick,
    ball::BallFields,
    command::{Get, Parts},
    limits::TICKS_PER_SECOND,
    part::PartList,
    reply::Stats,
    stream::Snapshot,
    text::PartName,
};
use egui::Color32;
use serde::Deserialize;

pub use self::{
    quantity::{Quantity, Reading},
    series::{Series, time_span, to_csv},
};
use super::{
    query::Query,
    ui::theme::{ACCENT, BLUE, GREEN, RED, TEXT},
};
use crate::session::Session;

const PLOT_PERIOD: Duration = Duration::from_millis(30);
const INSPECTOR_PERIOD: Duration = Duration::from_millis(100);
/// Beyond this many plots, or this many lines in one, the oldest makes room.
const MAX_PLOTS: usize = 2;
const LINE_COLORS: [Color32; 4] = [ACCENT, BLUE, GREEN, RED];

/// What is inspected or plotted.
#[derive(Clone, Debug, Hash, PartialEq)]
pub enum Subject {
    Ball(BallId),
    Part(PartName),
}

impl Subject {
    pub fn exists(&self, snapshot: &Snapshot) -> bool {
        match self {
            Self::Ball(id) => snapshot.index_of(*id).is_some(),
            Self::Part(name) => snapshot.annotations.parts.values().any(|part| part.name == *name),
        }
    }

    pub fn name(&self, snapshot: Option<&Snapshot>) -> String {
        match self {
            Self::Ball(id) => snapshot
                .and_then(|snapshot| snapshot.annotations.labels.get(id))
                .map_or_else(|| format!("Ball {id}"), ToString::to_string),
            Self::Part(name) => name.to_string(),
        }
    }
}

/// One quantity over time, with a line for each subject.
pub struct Plot {
    pub quantity: Quantity,
    pub lines: Vec<(Subject, Series)>,
}

/// The reply to `get` or to `parts`.
#[derive(Deserialize)]
struct Readings {
    tick: Tick,
    #[serde(default)]
    balls: Vec<BallFields>,
    #[serde(default)]
    parts: PartList,
}

impl Readings {
    fn find(&self, subject: &Subject) -> Option<Reading<'_>> {
        match subject {
            Subject::Ball(id) => self.balls.iter().find(|it| it.id == Some(*id)).map(Reading::Ball),
            Subject::Part(name) => {
                self.parts.0.iter().find(|it| it.name == *name).map(Reading::Part)
            }
        }
    }
}

pub struct Measurements {
    pub stats: Query<Stats>,
    /// The kinetic, the potential and the total energy.
    pub energy: [Series; 3],
    pub plots: Vec<Plot>,
    balls: Query<Readings>,
    parts: Query<Readings>,
}

impl Default for Measurements {
    fn default() -> Self {
        let energy = [("Kinetic", ACCENT), ("Potential", BLUE), ("Total", TEXT)]
            .map(|(name, color)| Series::new(name.into(), color));
        let (stats, plots, balls, parts) = Default::default();
        Self { stats, energy, plots, balls, parts }
    }
}

impl Measurements {
    pub fn poll_stats(&mut self, session: &mut Session, period: Duration) {
        if let Some(stats) = self.stats.poll(session, period, &Command::Stats) {
            let (kinetic, potential) = (stats.kinetic_energy, stats.potential_energy);
            for (series, value) in
                self.energy.iter_mut().zip([kinetic, potential, kinetic + potential])
            {
                series.record(stats.time, value, session.now());
            }
        }
    }

    /// Measures what is plotted, and `inspected`.
    pub fn poll_subjects(&mut self, session: &mut Session, inspected: Option<&Subject>) {
        let Some(snapshot) = session.snapshot() else { return };
        let (mut ids, mut names) = (Vec::new(), Vec::new());
        for subject in self.plotted().chain(inspected).filter(|subject| subject.exists(snapshot)) {
            match subject {
                Subject::Ball(id) if !ids.contains(id) => ids.push(*id),
                Subject::Part(name) if !names.contains(name) => names.push(name.clone()),
                _ => {}
            }
        }
        let period = if self.plots.is_empty() { INSPECTOR_PERIOD } else { PLOT_PERIOD };
        let get =
            (!ids.is_empty()).then_some(Command::Get(Get { ids: Some(ids), ..Get::default() }));
        let list = (!names.is_empty()).then_some(Command::Parts(Parts { names: Some(names) }));
        for (query, command) in [(&mut self.balls, get), (&mut self.parts, list)] {
            let Some(readings) = command.and_then(|it| query.poll(session, period, &it)) else {
                continue;
            };
            let time = readings.tick.0 as f64 / f64::from(TICKS_PER_SECOND);
            for Plot { quantity, lines } in &mut self.plots {
                for (subject, series) in lines {
                    if let Some(value) = readings.find(subject).and_then(|it| quantity.of(it)) {
                        series.name = subject.name(session.snapshot());
                        series.record(time, value, session.now());
                    }
                }
            }
        }
    }

    /// A subject comes once for each plot that it is in.
    pub fn plotted(&self) -> impl Iterator<Item = &Subject> {
        self.plots.iter().flat_map(|plot| &plot.lines).map(|(subject, _)| subject)
    }

    pub fn reading(&self, subject: &Subject) -> Option<Reading<'_>> {
        [&self.balls, &self.parts]
            .into_iter()
            .find_map(|query| query.answer.as_ref()?.find(subject))
    }

    pub fn is_plotted(&self, subject: &Subject, quantity: Quantity) -> bool {
        let plot = self.plots.iter().find(|plot| plot.quantity == quantity);
        plot.is_some_and(|plot| plot.lines.iter().any(|(plotted, _)| plotted == subject))
    }

    /// Lets the lines of `old` go on as those of `new`.
    pub fn rename(&mut self, old: &Subject, new: &Subject) {
        let subjects = self.plots.iter_mut().flat_map(|plot| &mut plot.lines).map(|it| &mut it.0);
        subjects.filter(|subject| *subject == old).for_each(|subject| *subject = new.clone());
    }

    /// Subjects share the plot of a quantity, so that they can be compared.
    pub fn toggle_plot(&mut self, subject: &Subject, quantity: Quantity) {
        if self.plots.iter().all(|plot| plot.quantity != quantity) {
            self.plots.drain(..(self.plots.len() + 1).saturating_sub(MAX_PLOTS));
            self.plots.push(Plot { quantity, lines: Vec::new() });
        }
        for Plot { lines, .. } in self.plots.iter_mut().filter(|plot| plot.quantity == quantity) {
            if lines.extract_if(.., |(plotted, _)| plotted == subject).count() == 0 {
                lines.drain(..(lines.len() + 1).saturating_sub(LINE_COLORS.len()));
                let is_free = |color: &Color32| lines.iter().all(|(_, line)| line.color != *color);
                let color = LINE_COLORS.into_iter().find(is_free).unwrap_or(TEXT);
                lines.push((subject.clone(), Series::new(subject.name(None), color)));
            }
        }
        self.plots.retain(|plot| !plot.lines.is_empty());
    }
}
