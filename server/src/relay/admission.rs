//! How a relay's own flags narrow what its host would allow.

use ballpit_protocol::{Role, identity::RoomName};

use crate::access::{Admission, Credentials, Denial, Policy};

/// The most that a relay lets a token give.
pub struct AdmissionLimit {
    role: Role,
    /// If the token must be a room's own, this is the answer to one of `main`.
    unless_of_room: Option<Denial>,
}

/// Returns what the relay's flags allow, and what to show the host. A token that the relay leaves
/// to the host must really be known there.
pub fn apply_relay_policy(
    policy: &Policy,
    room: &RoomName,
    credentials: Credentials,
) -> Result<(AdmissionLimit, Credentials), Denial> {
    let highest = policy.tokens.iter().map(|(role, _)| *role).max();
    let limit = match (policy.admit(&credentials), highest) {
        (Ok(role), _) => return Ok((AdmissionLimit { role, unless_of_room: None }, credentials)),
        (Err(denial), _) if credentials.token.is_none() => return Err(denial),
        (Err(_), None) => AdmissionLimit { role: Role::Host, unless_of_room: None },
        (Err(denial), Some(_)) if room.is_main() => return Err(denial),
        // No flag can name the tokens of other rooms.
        (Err(denial), Some(role)) => AdmissionLimit { role, unless_of_room: Some(denial) },
    };
    Ok((limit, Credentials { is_own_user: false, ..credentials }))
}

impl AdmissionLimit {
    pub fn apply(self, admission: Admission) -> Result<Admission, Denial> {
        match self.unless_of_room.filter(|_| admission.is_visiting_host) {
            Some(denial) => Err(denial),
            None if admission.is_visiting_host && self.role < Role::Host => Ok(Admission {
                granted: self.role,
                role: self.role,
                is_visiting_host: false,
                ..admission
            }),
            None => Ok(Admission {
                granted: admission.granted.min(self.role),
                role: admission.role.min(self.role),
                ..admission
            }),
        }
    }
}
