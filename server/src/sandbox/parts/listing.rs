//! Parts with their readings: as `parts` lists them, and as a saved file holds them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use ballpit_physics::{self as physics, WorldCopy};
use ballpit_protocol::{
    BallId, Refusal,
    identity::PartId,
    limits::MAX_ORDER,
    part::{End, PartFields, PartList, PartProgress},
    quantity::{Coordinate, Pair, Reading, Share, Tally},
    text::PartName,
};

use super::{Blueprint, Parts, WrittenIds, emitters::EmitterState, engine};
use crate::sandbox::{balls::Balls, spawn::NewBalls};

impl Parts {
    /// Returns what lists the parts with these `names`, or all, and is for another thread to call.
    pub fn read(
        &self,
        names: Option<&[PartName]>,
        balls: &mut Balls,
    ) -> Result<impl FnOnce() -> PartList + use<>, Refusal> {
        let find = |names: &[PartName]| names.iter().map(|name| self.id(name)).collect();
        let ids: Option<BTreeSet<PartId>> = names.map(find).transpose()?;
        let (parts, world) = (self.clone(), balls.copy());
        Ok(move || {
            let with_contents = |id| {
                let mut fields = parts.fields(id, &world);
                if let Some(physics::Part::Zone(zone)) = world.part(engine::id(id)) {
                    let contents = world.zone_contents(&zone);
                    fields.inside = Some(Tally(contents.inside as u64));
                    fields.kinetic_energy = Some(Reading(contents.kinetic_energy));
                }
                fields
            };
            let ids = ids.unwrap_or_else(|| parts.built.keys().copied().collect());
            PartList(ids.into_iter().map(with_contents).collect())
        })
    }

    /// A part as it stands, with those readings that do not follow from where the balls are.
    fn fields(&self, id: PartId, world: &WorldCopy) -> PartFields {
        let (built, now) = (&self.built[&id], world.part(engine::id(id)));
        let mut fields = engine::moved(built, now).as_ref().unwrap_or(built).to_fields();
        match now {
            Some(physics::Part::Zone(zone)) => fields.entered = Some(Tally(zone.entered)),
            Some(physics::Part::Link(link)) => fields.tension = Some(Reading(link.tension)),
            Some(physics::Part::Wall(wall)) => {
                fields.impulse = Some(Pair(wall.impulse.to_array().map(Reading)))
            }
            None => fields.emitted = self.emitters.get(id).map(|state| Tally(state.emitted)),
        }
        PartFields { order: self.zones.get(&id).cloned(), ..fields }
    }

    /// What a saved file holds. `number` gives the id that a ball has there.
    pub fn save(
        &self,
        world: &WorldCopy,
        mut number: impl FnMut(BallId) -> BallId,
    ) -> (PartList, Vec<PartProgress>) {
        let (mut parts, mut progress) = (Vec::new(), Vec::new());
        for (&id, part) in self.built.iter() {
            let mut fields = self.fields(id, world);
            for end in [&mut fields.a, &mut fields.b] {
                if let Some(End::Ball(ball)) = end {
                    *ball = number(*ball);
                }
            }
            parts.push(fields);
            let blank = || PartProgress {
                name: part.name.clone(),
                due: None,
                balls: Vec::new(),
                ends: None,
            };
            if let Some(state) = self.emitters.get(id) {
                let balls = state.balls.iter().map(|&ball| number(ball)).collect();
                progress.push(PartProgress { due: Some(Share(state.due)), balls, ..blank() });
            } else if let Some(physics::Part::Wall(wall @ physics::Wall { goal: Some(_), .. })) =
                world.part(engine::id(id))
            {
                let ends = engine::within_range(wall.ends).map(|end| Pair(end.map(Coordinate)));
                progress.push(PartProgress { ends: Some(Pair(ends)), ..blank() });
            }
        }
        (PartList(parts), progress)
    }

    /// Fills the empty `balls` with the `saved` ones and their parts, exactly as they were. Gives the
    /// parts, and the balls' ids.
    pub fn resume(
        (listed, progress): (&PartList, &[PartProgress]),
        (saved, written): (&NewBalls, &WrittenIds),
        solver_state: Option<&[u8]>,
        balls: &mut Balls,
    ) -> Result<(Self, Vec<BallId>), Refusal> {
        let progress: BTreeMap<_, _> = progress.iter().map(|it| (&it.name, it)).collect();
        let blueprint = Blueprint::new(listed, written, None)?
            .measured(|index| saved.placements[index].ball.position);
        let mut in_engine = blueprint.in_engine();
        for (id, part) in &mut in_engine {
            let fields = &listed.0[id.0 as usize];
            engine::resume(part, fields, progress.get(&fields.name).copied());
        }
        let ids = balls.restore(saved, &in_engine, solver_state)?;

        let (mut parts, mut claimed) = (Self::default(), BTreeSet::new());
        for (change, fields) in blueprint.with_ids(&ids).into_iter().zip(&listed.0) {
            let (id, progress) = (parts.record(change).0, progress.get(&fields.name));
            if let Some((order, saved)) =
                Arc::make_mut(&mut parts.zones).get_mut(&id).zip(fields.order.as_ref())
            {
                order.extend(saved.iter().take(MAX_ORDER).cloned());
            } else if parts.emitters.get(id).is_some() {
                let own = progress.iter().flat_map(|it| &it.balls);
                let own = own.filter_map(|&ball| Some(ids[written.index_of(ball).ok()?]));
                let state = EmitterState {
                    emitted: fields.emitted.map_or(0, |count| count.0),
                    due: progress.and_then(|it| it.due).map_or(0.0, |due| due.0),
                    balls: Arc::new(own.filter(|&ball| claimed.insert(ball)).collect()),
                };
                parts.emitters.insert(id, state);
            }
        }
        Ok((parts, ids))
    }
}
