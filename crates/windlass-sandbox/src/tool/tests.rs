use super::*;

const LIMITS: Limits =
    Limits { time: Duration::from_secs(60), output_bytes: 1 << 20, memory_bytes: 1 << 30, file_bytes: 1 << 20 };

fn shell(directory: &Path, script: &str, limits: Limits) -> Tool {
    Tool::new(&locate("bash").unwrap(), directory, limits).args(["--norc", "-c", script])
}

#[tokio::test]
async fn a_tool_gets_its_input_and_only_the_environment_that_it_is_given() {
    let tool = shell(Path::new("/"), r#"read -r line; echo "$line $GIVEN [$CARGO_PKG_NAME]""#, LIMITS);
    assert_eq!(tool.envs([("GIVEN", "two")]).input(b"one\n".to_vec()).run().await.unwrap(), b"one two []\n");
}

#[tokio::test]
async fn a_failure_carries_the_end_of_the_error_output() {
    let script = "printf '%100000s' x >&2; echo ' the cause' >&2; exit 3";
    let message = shell(Path::new("/"), script, LIMITS).run().await.unwrap_err().to_string();
    assert!(message.ends_with("x the cause") && message.contains('3'), "{message}");
}

#[tokio::test]
async fn endless_output_is_refused() {
    let error = shell(Path::new("/"), "while :; do printf '%9999s' x; done", LIMITS).run().await.unwrap_err();
    assert!(matches!(error, ToolError::TooMuchOutput { .. }), "{error}");
}

#[tokio::test]
async fn a_hung_tool_is_stopped() {
    let limits = Limits { time: Duration::from_millis(50), ..LIMITS };
    let error = shell(Path::new("/"), "while :; do :; done", limits).run().await.unwrap_err();
    assert!(matches!(error, ToolError::TimedOut { .. }), "{error}");
}

#[tokio::test]
async fn a_stopped_tool_takes_its_children_with_it() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    // The grandchild holds a connection open for as long as it lives.
    let script = format!("(exec 3<>/dev/tcp/127.0.0.1/{port}; read -r <&3) & wait");
    let (mut connection, _) = tokio::select! {
        accepted = listener.accept() => accepted.unwrap(),
        ended = shell(Path::new("/"), &script, LIMITS).run() => panic!("{ended:?}"),
    };
    assert_eq!(connection.read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn a_confined_tool_reads_only_its_directory_where_the_kernel_has_landlock() {
    let (inside, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for directory in [&inside, &outside] {
        std::fs::write(directory.path().join("file"), "text\n").unwrap();
    }
    let core = Core::acquire().await;
    let confinement = Confinement {
        programs: vec![locate("bash").unwrap()],
        directory: inside.path().into(),
        ..Confinement::default()
    };
    for (directory, readable) in [(&inside, true), (&outside, !kernel_confines())] {
        let script = format!("read -r line <{}/file", directory.path().display());
        let outcome = shell(inside.path(), &script, LIMITS).run_confined(confinement.clone(), &core).await;
        assert_eq!(outcome.is_ok(), readable, "{outcome:?}");
    }
    assert!(std::fs::read(outside.path().join("file")).is_ok(), "this process stays free");
}
