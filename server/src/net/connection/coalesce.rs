//! Lets a newer `cursor` or `grab` replace one that is still waiting, so that stale positions never
//! queue up behind slow ticks. Every command still gets its reply, in order.

use ballpit_protocol::{Request, Tick, reply::ReplyHeader};

use crate::session::{PlayerSession, RenderedResponse};

/// Executes those of `requests` that no later one replaces. The others share the outcome of the one
/// that replaced them. None of these commands has a reply with a body.
pub async fn execute(session: &PlayerSession, requests: Vec<Request>) -> Vec<RenderedResponse> {
    let newest =
        |old: &Request| requests.iter().rposition(|new| new.command.replaces(&old.command));
    let newest: Vec<usize> = requests.iter().filter_map(newest).collect();
    let mut outcomes = Vec::new();
    for (index, request) in requests.iter().enumerate() {
        let is_replaced = newest[index] != index;
        outcomes.push(if is_replaced {
            None
        } else {
            Some(session.execute(request.clone(), false).await)
        });
    }
    if outcomes.iter().all(Option::is_some) {
        return outcomes.into_iter().flatten().collect();
    }

    // Going backward, each reply takes a tick no later than the next one's, so that ticks only rise.
    let (mut replies, mut next_tick) = (Vec::new(), Tick(u64::MAX));
    for (Request { reference, .. }, newest) in requests.into_iter().zip(newest).rev() {
        let outcome = outcomes[newest].as_ref().expect("the newest of each kind was executed");
        let header = serde_json::from_slice(&[&*outcome.head, &*outcome.body].concat());
        let header: ReplyHeader = header.expect("the server wrote this reply");
        next_tick = next_tick.min(header.tick.unwrap_or(next_tick));
        let reply = ReplyHeader { reference, tick: header.tick.map(|_| next_tick), ..header };
        replies.push(RenderedResponse::whole(reply.ok, reply.to_json()));
    }
    replies.reverse();
    replies
}
