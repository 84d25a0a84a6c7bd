//! In a process of its own, since the number of cores is set once.

use std::num::NonZero;
use std::time::Duration;

use windlass_sandbox::tool::Core;

#[tokio::test]
async fn no_more_tools_run_than_were_provided_for() {
    Core::provide(NonZero::new(7).unwrap());
    let mut held = Vec::new();
    for _ in 0..7 {
        held.push(Core::acquire().await);
    }
    assert!(tokio::time::timeout(Duration::from_millis(50), Core::acquire()).await.is_err());
    held.pop();
    Core::acquire().await;
}
