//! What `ballpit watch` prints: a line of JSON for each event, or CSV.

use std::io::{self, Write};

use anyhow::Result;
use ballpit_protocol::{
    Tick,
    ball::{BallFields, Field},
    limits::TICKS_PER_SECOND,
    reply::{Event, Stats},
};
use serde::{Deserialize, Serialize};

use crate::headless::connection::parse;

pub struct Output {
    csv: bool,
    has_header: bool,
}

#[derive(Serialize, Deserialize)]
struct StatsEvent {
    #[serde(skip_deserializing)]
    event: &'static str,
    tick: Tick,
    #[serde(flatten)]
    stats: Stats,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell {
    Integer(u64),
    Number(f64),
    Boolean(bool),
    Text(String),
    Empty,
}

impl Cell {
    /// A spreadsheet would run text that begins like a formula, unless an apostrophe comes first.
    fn users_text(text: &str) -> Self {
        let is_like_a_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
        Self::Text(if is_like_a_formula { format!("'{text}") } else { text.to_owned() })
    }
}

impl Output {
    pub fn new(csv: bool) -> Self {
        Self { csv, has_header: false }
    }

    pub fn balls(&mut self, event: &Event, fields: &[Field]) -> Result<()> {
        if !self.csv {
            return Ok(writeln!(io::stdout(), "{}", event.to_json())?);
        }
        let time = event.tick.0 as f64 / f64::from(TICKS_PER_SECOND);
        let row = |ball| {
            let cells = fields.iter().map(|&field| cell(ball, field).unwrap_or(Cell::Empty));
            [Cell::Integer(event.tick.0), Cell::Number(time)].into_iter().chain(cells).collect()
        };
        let header = ["tick", "time"].into_iter().chain(fields.iter().map(|field| field.name()));
        self.table(header, event.balls.iter().map(row))
    }

    /// Prints the server's `reply` to `stats`.
    pub fn stats(&mut self, reply: &str) -> Result<()> {
        let event = StatsEvent { event: "stats", ..parse(reply)? };
        if !self.csv {
            return Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&event)?)?);
        }
        let StatsEvent { tick, stats, .. } = event;
        let (walls, hash) = (stats.wall_impulse, u64::from_str_radix(&stats.hash, 16)?);
        let columns = [
            ("tick", Cell::Integer(tick.0)),
            ("time", Cell::Number(stats.time)),
            ("balls", Cell::Integer(stats.balls as u64)),
            ("clients", Cell::Integer(stats.clients as u64)),
            ("paused", Cell::Boolean(stats.paused)),
            ("kinetic_energy", Cell::Number(stats.kinetic_energy)),
            ("potential_energy", Cell::Number(stats.potential_energy)),
            ("momentum_x", Cell::Number(stats.momentum[0])),
            ("momentum_y", Cell::Number(stats.momentum[1])),
            ("wall_impulse_left", Cell::Number(walls.left)),
            ("wall_impulse_right", Cell::Number(walls.right)),
            ("wall_impulse_top", Cell::Number(walls.top)),
            ("wall_impulse_bottom", Cell::Number(walls.bottom)),
            ("step_ms_mean", Cell::Number(stats.step_ms.mean)),
            ("step_ms_p99", Cell::Number(stats.step_ms.p99)),
            // Without the prefix, a spreadsheet would round some hashes as numbers.
            ("hash", Cell::Text(format!("{hash:#018x}"))),
            ("elapsed", Cell::Number(stats.elapsed)),
            ("impacts", Cell::Integer(stats.impacts)),
        ];
        let (header, row): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        self.table(header.into_iter(), [row].into_iter())
    }

    fn table(
        &mut self,
        header: impl Iterator<Item = &'static str>,
        mut rows: impl Iterator<Item = Vec<Cell>>,
    ) -> Result<()> {
        let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        if !std::mem::replace(&mut self.has_header, true) {
            table.write_record(header)?;
        }
        rows.try_for_each(|row| table.serialize(row))?;
        Ok(io::stdout().write_all(&table.into_inner()?)?)
    }
}

fn cell(ball: &BallFields, field: Field) -> Option<Cell> {
    Some(match field {
        Field::Id => Cell::Integer(ball.id?.0),
        Field::X => Cell::Number(ball.x?.0),
        Field::Y => Cell::Number(ball.y?.0),
        Field::Vx => Cell::Number(ball.vx?.0),
        Field::Vy => Cell::Number(ball.vy?.0),
        Field::Angle => Cell::Number(ball.angle?.0),
        Field::Spin => Cell::Number(ball.spin?.0),
        Field::Radius => Cell::Number(ball.radius?.0),
        Field::Mass => Cell::Number(ball.mass?.0),
        Field::Drag => Cell::Number(ball.drag?.0),
        Field::Color => Cell::Text(ball.color?.to_string()),
        Field::Label => Cell::users_text(ball.label.as_ref()?),
        Field::NearTerrain => Cell::Boolean(ball.near_terrain?),
    })
}
