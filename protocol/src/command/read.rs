//! Reads a command's fields, and checks the rules that hold between them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{
    Deserialize,
    de::{DeserializeOwned, value::MapDeserializer},
};
use serde_json::value::RawValue;

use super::{
    Build, CloseRoom, Command, CommandKind, Edit, Energize, Explode, Get, Grab, InviteOptions,
    Kick, Listen, Load, Mark, OpenRoom, Parts, Pointer, Release, Remove, Rename, Reset, Rewind,
    Set, SetRole, Share, Spawn, Step, Stroke, Subscribe, Undo, Undoable,
};
use crate::{
    BallId, Preset, Refusal, Role, Scene,
    ball::{BallFields, Field, sparse},
    identity::MarkId,
    limits::{MAX_LISTENED_BALLS, MAX_STROKE_POINTS},
    parse,
    quantity::{Coordinate, Reach},
    scene::TerrainSource,
    text::PartName,
};

/// The fields of a message that are yet to be read. Serde's own tagged enums would buffer them
/// all, at many times their size, and lose the path to an error.
pub(super) struct UnreadFields<'a>(pub BTreeMap<String, &'a RawValue>);

impl UnreadFields<'_> {
    pub(super) fn command(&mut self) -> Result<Command, Refusal> {
        let kind = self.take("cmd")?.ok_or_else(|| {
            Refusal::invalid(r#"cmd is missing: a command looks like {"cmd":"stats"}"#)
        })?;
        let command = Command::read(kind, self)?;
        match self.0.keys().next() {
            Some(key) => Err(Refusal::invalid(format!(
                "unknown field {}: {kind} takes no more fields here",
                parse::quote(key)
            ))),
            None => Ok(command),
        }
    }

    fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Refusal> {
        let Some(entry) = self.0.remove_entry(key) else { return Ok(None) };
        let mut single: BTreeMap<String, T> = UnreadFields([entry].into()).rest()?;
        Ok(single.remove(key))
    }

    fn rest<T: DeserializeOwned>(&mut self) -> Result<T, Refusal> {
        let rest = std::mem::take(&mut self.0);
        let source = || MapDeserializer::new(rest.iter().map(|(key, &value)| (&**key, value)));
        // Tracking the path doubles the time, so it is left to a second reading.
        T::deserialize(source())
            .or_else(|_| parse::tracked(source()))
            .map_err(|(path, error)| parse::refusal(&path, &parse::json_message(&error)))
    }
}

pub(super) trait Read: Sized {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal>;
}

macro_rules! independent_fields {
    ($($type:ty),+) => {$(
        impl Read for $type {
            fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
                fields.rest()
            }
        }
    )+};
}

independent_fields!(Release, Reset, Grab, Explode, Build, Parts, Undo);
independent_fields!(InviteOptions, Share, CloseRoom, SetRole, Kick, Mark, Rename);

impl<T: Read> Read for Undoable<T> {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        let extend = fields.take::<Option<bool>>("extend")?.flatten().unwrap_or(false);
        Ok(Self { action: T::read(fields)?, extend })
    }
}

/// Drops repeated fields, so that the work for each ball is bounded.
fn distinct(fields: Option<Vec<Field>>) -> Option<Vec<Field>> {
    let mut seen = BTreeSet::new();
    fields.map(|given| given.into_iter().filter(|&field| seen.insert(field)).collect())
}

impl Read for Step {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        fields.rest().map(|step: Self| Self { fields: distinct(step.fields), ..step })
    }
}

impl Read for Get {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        fields.rest().map(|get: Self| Self { fields: distinct(get.fields), ..get })
    }
}

impl Read for Subscribe {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        fields.rest().map(|given: Self| Self { fields: distinct(given.fields), ..given })
    }
}

impl Read for Listen {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        let listen: Self = fields.rest()?;
        match listen.ids.as_ref().map_or(0, Vec::len) {
            ..=MAX_LISTENED_BALLS => Ok(listen),
            count => Err(Refusal::limit(format!(
                "listen takes at most {MAX_LISTENED_BALLS} ids, got {count}: leave ids out for all"
            ))),
        }
    }
}

fn require(holds: bool, message: &str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::invalid(message)) }
}

impl Read for Spawn {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        match fields.take("balls")? {
            Some(balls) => Ok(Self::Exact { balls }),
            None => fields.rest().map(Self::Group),
        }
    }
}

impl Read for Energize {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        let energize: Self = fields.rest()?;
        require(energize.ids.is_none() || energize.all != Some(true), "give ids or all, not both")?;
        Ok(energize)
    }
}

impl Read for Remove {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        sparse! {
            Given {
                ids: Vec<BallId>,
                all: bool,
                x: Coordinate,
                y: Coordinate,
                radius: Reach,
                parts: Vec<PartName>,
            }
        }
        let Given { ids, all, x, y, radius, parts } = fields.rest()?;
        match (ids, all.unwrap_or(false), x, y, radius, parts) {
            (Some(ids), false, None, None, None, None) => Ok(Self::Ids { ids }),
            (None, all @ true, None, None, None, None) => Ok(Self::All { all }),
            (None, false, Some(x), Some(y), Some(radius), None) => {
                Ok(Self::Within { x, y, radius })
            }
            (None, false, None, None, None, Some(parts)) => Ok(Self::Parts { parts }),
            _ => {
                Err(Refusal::invalid("remove takes one of: ids; all: true; x, y and radius; parts"))
            }
        }
    }
}

impl Read for Edit {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        if let Some(npy) = fields.take("npy")? {
            return Ok(Self::Array { npy });
        } else if let Some(balls) = fields.take::<Vec<BallFields>>("balls")? {
            return match balls.iter().position(|ball| ball.id.is_none()) {
                Some(index) => Err(Refusal::invalid(format!("balls[{index}] must have an id"))),
                None => Ok(Self::Each { balls }),
            };
        }
        let (ids, change) = (fields.take("ids")?, fields.rest()?);
        let missing = "edit takes ids and the fields to change, or balls: a list of {id, …}";
        Ok(Self::Alike { ids: ids.ok_or_else(|| Refusal::invalid(missing))?, change })
    }
}

impl Read for Stroke {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        let stroke: Self = fields.rest()?;
        let count = stroke.points.len();
        require(count > 0, "points must hold at least one [x, y]")?;
        if count > MAX_STROKE_POINTS {
            let message = format!("one paint has at most {MAX_STROKE_POINTS} points, got {count}");
            return Err(Refusal::limit(message));
        }
        Ok(stroke)
    }
}

impl Read for Pointer {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        let pointer: Self = fields.rest()?;
        require(pointer.x.is_some() == pointer.y.is_some(), "give both x and y, or neither")?;
        Ok(pointer)
    }
}

impl Read for Set {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        let set: Self = fields.rest()?;
        match set.allow.iter().flatten().find(|kind| kind.least_role() == Role::Host) {
            Some(kind) => {
                let allowed: Vec<_> =
                    CommandKind::switchable().into_iter().map(CommandKind::name).collect();
                let allowed = allowed.join(", ");
                Err(Refusal::invalid(format!("allow may list {allowed}; {kind} is for hosts")))
            }
            None => Ok(set),
        }
    }
}

impl Read for Load {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given {
            preset: Option<Preset>,
            #[serde(default, deserialize_with = "parse::optional_object")]
            scene: Option<Box<Scene>>,
        }
        match fields.rest()? {
            Given { preset: Some(preset), scene: None } => Ok(Self::Preset { preset }),
            Given { preset: None, scene: Some(scene) } => {
                require_embedded(&scene).map(|()| Self::Scene { scene })
            }
            _ => Err(Refusal::invalid("load takes either preset or scene")),
        }
    }
}

impl Read for Rewind {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        sparse! {
            Given {
                ticks: u64,
                from: MarkId,
                mark: MarkId,
            }
        }
        match fields.rest()? {
            Given { ticks: Some(0), from: None, .. } => {
                Err(Refusal::invalid("ticks must be at least 1"))
            }
            Given { ticks: Some(ticks), from, mark: None } => Ok(Self::Ticks { ticks, from }),
            Given { ticks: None, from: None, mark: Some(mark) } => Ok(Self::Mark { mark }),
            _ => Err(Refusal::invalid("rewind takes either ticks or mark")),
        }
    }
}

impl Read for OpenRoom {
    fn read(fields: &mut UnreadFields) -> Result<Self, Refusal> {
        let open: Self = fields.rest()?;
        require(open.preset.is_none() || open.scene.is_none(), "give preset or scene, not both")?;
        open.scene.as_deref().map_or(Ok(()), require_embedded).map(|()| open)
    }
}

fn require_embedded(scene: &Scene) -> Result<(), Refusal> {
    let message = "scene.terrain must be a data:image/png;base64, URL: a command cannot name a \
                   file on the server; `ballpit load` embeds it for you";
    require(!matches!(scene.terrain, Some(TerrainSource::Path(_))), message)
}
