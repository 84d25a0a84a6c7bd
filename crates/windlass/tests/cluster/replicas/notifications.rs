//! One controller sends an Application's notifications, and the next goes on from its record.

use super::Controllers;
use crate::harness::objects::{automated, note};
use crate::harness::{Case, json, text};
use crate::notifications::{Receiver, await_record, configure, subscribed};

#[test]
fn three_controllers_send_each_message_once_although_one_is_killed() {
    let (case, receiver) = (Case::with_own_windlass("replicas-notify", &[], json!({})), Receiver::start());
    case.windlass().terminate().unwrap();
    configure(&case, json!({"service.webhook.hook": receiver.service()}));
    let (mut controllers, first) = (Controllers::start(&case, &["a", "b", "c"]), case.commit(&[note("motto", "1")]));
    let app = case.create_app(subscribed(&["on-deployed.hook"], automated()));
    await_record(&app, &first);

    controllers.0.remove(&controllers.owner(&app.name));
    controllers.owner(&app.name);
    app.refresh();
    let second = case.commit(&[note("motto", "2")]);
    app.refresh();
    await_record(&app, &second);
    let revisions = Vec::from_iter(receiver.messages().iter().map(|message| text(&message["revision"]).to_owned()));
    assert_eq!(revisions, [first, second]);
}
