//! What the caller may do, in one request, so that a client need not offer the rest.

use windlass_wire::messages::access::{Answers, Question, Questions};

use crate::{Caller, Error, Registry, rbac};

const MAX_QUESTIONS: usize = 10_000;

pub fn register(registry: &mut Registry) {
    registry.unary("permission.Check", check);
}

async fn check(caller: Caller, Questions { questions }: Questions) -> Result<Answers, Error> {
    if questions.len() > MAX_QUESTIONS {
        return Err(Error::invalid(format!("a request may ask {MAX_QUESTIONS} questions at most")));
    }
    let (inherits, mut answers) = (super::application::inherits_rights(&caller), Vec::new());
    for Question { resource, action, object } in &questions {
        rbac::check_words(resource, action).map_err(Error::invalid)?;
        let verb = action
            .split('/')
            .next()
            .filter(|verb| inherits && resource == "applications" && ["update", "delete"].contains(verb));
        answers.push(verb.into_iter().chain([action.as_str()]).any(|action| caller.can(resource, action, object)));
        tokio::task::coop::consume_budget().await;
    }
    let pairs = rbac::RESOURCES.iter().flat_map(|resource| rbac::ACTIONS.iter().map(move |action| (resource, action)));
    let allowed = pairs.filter(|(resource, action)| caller.can_somewhere(resource, action));
    Ok(Answers { answers, somewhere: allowed.map(|(resource, action)| format!("{resource}:{action}")).collect() })
}
