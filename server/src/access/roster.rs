//! The people that a room knows: those who are here, and a bounded number of those who have left.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use ballpit_protocol::{
    Color, ErrorCode, PlayerId, Refusal, Role, identity::Player, limits::MAX_ABSENT_PLAYERS,
};
use serde::{Deserialize, Serialize};

use super::{
    appearance::{Likeness, free_color, says_host},
    policy::Admission,
    secret::Digest,
};

#[derive(Default)]
pub struct Roster {
    members: BTreeMap<PlayerId, Member>,
    by_key: HashMap<Digest, PlayerId>,
    /// The members' colours, which all differ.
    colors: HashSet<Color>,
    /// The member who left last is last.
    absent: VecDeque<PlayerId>,
    last_id: u64,
    is_locked: bool,
}

/// What is kept of a member across a restart is what is not skipped.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    id: PlayerId,
    name: String,
    color: Color,
    key: Option<Digest>,
    /// The highest role that their tokens have given them.
    granted: Role,
    /// The role that a host gave them, which overrides that.
    assigned: Option<Role>,
    /// Whether they came while the room was locked, and it still is.
    is_held_back: bool,
    is_kicked: bool,
    /// The `?name=` that they last came with. Only another one undoes a `rename`.
    given_name: Option<String>,
    /// The token that they had when the invites were renewed, which still works with their key.
    kept_token: Option<Digest>,
    /// Whether they last came as a host of `main` to another room.
    #[serde(default)]
    is_visiting_host: bool,
    #[serde(skip)]
    visit: Visit,
}

#[derive(Clone, Default, PartialEq)]
struct Visit {
    is_present: bool,
    has_built: bool,
    token: Option<Digest>,
    likeness: Likeness,
}

impl Member {
    pub fn role(&self) -> Role {
        self.role_with(Role::Viewer, self.is_visiting_host)
    }

    /// Their role if they come with a token that grants `offered`.
    pub(super) fn role_with(&self, offered: Role, is_visiting_host: bool) -> Role {
        match (self.assigned, self.granted.max(offered)) {
            (Some(assigned), _) => assigned,
            _ if is_visiting_host => Role::Host,
            (None, Role::Player) if self.is_held_back => Role::Viewer,
            (None, granted) => granted,
        }
    }

    pub fn player(&self) -> Player {
        Player { id: self.id, name: self.name.clone(), role: self.role(), color: self.color }
    }

    pub fn key(&self) -> Option<&Digest> {
        self.key.as_ref()
    }

    pub fn is_kicked(&self) -> bool {
        self.is_kicked
    }

    pub fn is_visiting_host(&self) -> bool {
        self.is_visiting_host
    }

    pub(super) fn has_kept(&self, token: &Digest) -> bool {
        self.kept_token.as_ref() == Some(token)
    }

    /// With no name, they are a guest.
    fn set_name(&mut self, name: Option<&str>) {
        self.name = name.map_or_else(|| format!("Guest {}", self.id), str::to_owned);
        self.visit.likeness = Likeness::of(&self.name);
    }

    /// Takes away what old tokens gave them, and any promotion. Someone who was made a viewer stays one.
    pub(super) fn lapse(&mut self) {
        self.assigned = self.assigned.filter(|&assigned| assigned == Role::Viewer);
        (self.granted, self.kept_token) = (Role::Viewer, None);
    }
}

/// Coming and going.
impl Roster {
    pub(super) fn restore(members: Vec<Member>, is_locked: bool) -> Self {
        let mut roster = Self { is_locked, ..Self::default() };
        for mut member in members {
            member.visit.likeness = Likeness::of(&member.name);
            roster.last_id = roster.last_id.max(member.id.0);
            roster.absent.push_back(member.id);
            roster.insert(member);
        }
        roster
    }

    /// The members who can come back.
    pub(super) fn to_saved(&self) -> Vec<Member> {
        let keyed = self.members.values().filter(|member| member.key.is_some());
        keyed.map(|member| Member { visit: Visit::default(), ..member.clone() }).collect()
    }

    fn insert(&mut self, member: Member) {
        self.by_key.extend(member.key.clone().map(|key| (key, member.id)));
        self.colors.insert(member.color);
        self.members.insert(member.id, member);
    }

    /// Gives none for someone who was kicked after they were admitted.
    pub fn join(&mut self, admission: Admission, name: Option<String>) -> Option<PlayerId> {
        let id = match admission.key.as_ref().and_then(|key| self.find(key)) {
            Some(member) if member.is_kicked => return None,
            Some(member) => member.id,
            None => self.add(admission.key),
        };
        self.absent.retain(|&absent| absent != id);
        let member = self.members.get_mut(&id)?;
        member.granted = member.granted.max(admission.granted);
        member.visit.is_present = true;
        member.is_visiting_host = admission.is_visiting_host;
        member.visit.token = admission.token;
        if name.is_some() && name != member.given_name {
            member.given_name.clone_from(&name);
            // A name that is refused keeps nobody out.
            let _ = self.rename(id, &name?);
        }
        Some(id)
    }

    fn add(&mut self, key: Option<Digest>) -> PlayerId {
        self.last_id += 1;
        let id = PlayerId(self.last_id);
        let mut member = Member {
            id,
            name: String::new(),
            color: free_color(id, |color| self.colors.contains(&color)),
            key,
            granted: Role::Viewer,
            assigned: None,
            is_held_back: self.is_locked,
            is_kicked: false,
            given_name: None,
            kept_token: None,
            is_visiting_host: false,
            visit: Visit::default(),
        };
        member.set_name(None);
        self.insert(member);
        id
    }

    pub fn leave(&mut self, id: PlayerId) {
        let Some(member) = self.members.get_mut(&id) else { return };
        member.visit.is_present = false;
        if member.key.is_none() && !member.visit.has_built {
            return self.forget(id);
        }
        self.absent.push_back(id);
        if self.absent.len() > MAX_ABSENT_PLAYERS {
            // Passers-by cannot push out those whom a host has dealt with, nor those with work to undo.
            let worth = |index: &usize| {
                let member = &self.members[&self.absent[*index]];
                (member.is_kicked || member.assigned.is_some(), member.visit.has_built)
            };
            let least = (0..MAX_ABSENT_PLAYERS).min_by_key(worth);
            least
                .and_then(|index| self.absent.remove(index))
                .into_iter()
                .for_each(|id| self.forget(id));
        }
    }

    fn forget(&mut self, id: PlayerId) {
        if let Some(Member { key, color, .. }) = self.members.remove(&id) {
            key.and_then(|key| self.by_key.remove(&key));
            self.colors.remove(&color);
        }
    }
}

/// Changes.
impl Roster {
    fn member_mut(&mut self, id: PlayerId) -> Result<&mut Member, Refusal> {
        self.members.get_mut(&id).ok_or_else(|| unknown(id))
    }

    pub fn note_work(&mut self, id: PlayerId) {
        self.members.entry(id).and_modify(|member| member.visit.has_built = true);
    }

    pub fn rename(&mut self, id: PlayerId, name: &str) -> Result<(), Refusal> {
        let likeness = Likeness::of(name);
        let is_like_host =
            |other: &Member| other.visit.likeness == likeness && other.role() == Role::Host;
        if self.member(id)?.role() < Role::Host
            && (says_host(name) || self.members.values().any(is_like_host))
        {
            let message = "that name could be taken for a host's: choose another";
            return Err(Refusal::new(ErrorCode::Forbidden, message));
        }
        self.member_mut(id)?.set_name(Some(name));
        Ok(())
    }

    /// Makes guests of those whose names could pass for that of `host`, and returns them.
    pub fn reserve_name(&mut self, host: PlayerId) -> Vec<PlayerId> {
        let Some(host) = self.members.get(&host).filter(|it| it.role() == Role::Host) else {
            return Vec::new();
        };
        let likeness = host.visit.likeness;
        let alike = self.members.values_mut().filter(|it| it.visit.likeness == likeness);
        let rename = |member: &mut Member| {
            member.set_name(None);
            member.id
        };
        alike.filter(|member| member.role() < Role::Host).map(rename).collect()
    }

    /// This also lets someone who was kicked come back.
    pub fn set_role(&mut self, id: PlayerId, role: Role) -> Result<(), Refusal> {
        let member = self.member_mut(id)?;
        (member.assigned, member.is_kicked) = (Some(role), false);
        let name = member.name.clone();
        if self.rename(id, &name).is_err() {
            self.member_mut(id)?.set_name(None);
        }
        Ok(())
    }

    /// The holder of `key` is no longer a host of `main`. Returns them, if they came here as one.
    pub fn end_visit_as_host(&mut self, key: &Digest) -> Option<PlayerId> {
        let member = self.members.get_mut(self.by_key.get(key)?)?;
        std::mem::take(&mut member.is_visiting_host).then_some(member.id)
    }

    pub fn kick(&mut self, id: PlayerId) -> Result<(), Refusal> {
        self.member_mut(id).map(|member| member.is_kicked = true)
    }

    /// Returns those who are no longer held back.
    pub fn set_locked(&mut self, is_locked: bool) -> Vec<PlayerId> {
        self.is_locked = is_locked;
        let release = |it: &mut Member| std::mem::take(&mut it.is_held_back).then_some(it.id);
        self.members.values_mut().filter(|_| !is_locked).filter_map(release).collect()
    }

    /// The tokens have been replaced. Only those who are here can still use an old one.
    pub(super) fn renew(&mut self) {
        for member in self.members.values_mut() {
            match member.visit.is_present {
                true => member.kept_token.clone_from(&member.visit.token),
                false => member.lapse(),
            }
        }
    }
}

/// Reading.
impl Roster {
    pub fn member(&self, id: PlayerId) -> Result<&Member, Refusal> {
        self.members.get(&id).ok_or_else(|| unknown(id))
    }

    pub(super) fn find(&self, key: &Digest) -> Option<&Member> {
        self.members.get(self.by_key.get(key)?)
    }

    pub fn is_locked(&self) -> bool {
        self.is_locked
    }

    pub fn present(&self) -> impl Iterator<Item = Player> {
        self.members.values().filter(|member| member.visit.is_present).map(Member::player)
    }

    /// Those who have left work behind or were kicked, starting with the last to leave.
    pub fn departed(&self) -> impl Iterator<Item = Player> {
        let absent = self.absent.iter().rev().map(|id| &self.members[id]);
        absent.filter(|member| member.visit.has_built || member.is_kicked).map(Member::player)
    }
}

fn unknown(id: PlayerId) -> Refusal {
    Refusal::new(ErrorCode::NotFound, format!("there is no player {id}; `players` lists them"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visit(roster: &mut Roster, key: &str) -> Option<PlayerId> {
        let key = Some(Digest::of(key));
        let (granted, role) = (Role::Player, Role::Player);
        roster.join(Admission { granted, role, is_visiting_host: false, key, token: None }, None)
    }

    #[test]
    fn a_flood_of_keys_is_bounded_and_pushes_out_neither_a_kick_nor_a_builder() {
        let roster = &mut Roster::default();
        let [kicked, builder, idle] =
            ["kicked", "builder", "idle"].map(|key| visit(roster, key).unwrap());
        roster.kick(kicked).unwrap();
        roster.note_work(builder);
        [kicked, builder, idle].into_iter().for_each(|id| roster.leave(id));
        for number in 0..2 * MAX_ABSENT_PLAYERS {
            let id = visit(roster, &number.to_string()).unwrap();
            roster.leave(id);
        }
        let sizes = [roster.members.len(), roster.by_key.len(), roster.colors.len()];
        assert_eq!(sizes, [MAX_ABSENT_PLAYERS; 3]);
        assert_eq!(visit(roster, "kicked"), None);
        assert_eq!(visit(roster, "builder"), Some(builder));
        assert_ne!(visit(roster, "idle"), Some(idle));
    }
}
