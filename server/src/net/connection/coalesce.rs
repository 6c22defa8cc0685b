//! Lets a newer `cursor` or `grab` replace one that is still waiting, so that stale positions never
//! queue up behind slow ticks. Every command still gets its reply, in order.

use ballpit_protocol::{Request, Tick, reply::ReplyHeader};

use crate::session::{PlayerSession, RenderedResponse};

/// Executes those of `requests` that no later one replaces. The others share the outcome of the one
/// that replaced them. None of these commands has a reply with a body.
pub async fn execute(session: &PlayerSession, requests: Vec<Request>) -> Vec<RenderedResponse> {
    let targets: Vec<_> = requests.iter().map(|request| request.command.update_target()).collect();
    let newest = |target| targets.iter().rposition(|other| other == target);
    let newest: Vec<usize> = targets.iter().filter_map(newest).collect();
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
        let response = outcomes[newest].as_ref().expect("the newest of each kind was executed");
        replies.push(match &response.outcome {
            Ok(tick) => {
                next_tick = next_tick.min(*tick);
                let text = ReplyHeader::accepted(reference, next_tick).to_json();
                RenderedResponse::whole(Ok(next_tick), text)
            }
            Err(refusal) => RenderedResponse::refusal(reference, refusal.clone()),
        });
    }
    replies.reverse();
    replies
}
