//! `windlass repo`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use windlass_core::redact;
use windlass_wire::messages::Repository;

use super::Outcome;
use super::trial::Output;
use crate::client::{Client, Code, Connect, Route};
use crate::terminal::{Line, Page, print_json, prompt};

#[derive(Args)]
pub struct Repo {
    #[command(subcommand)]
    command: Command,
    #[arg(long, short, global = true, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    connect: Connect,
}

#[derive(Subcommand)]
enum Command {
    /// Check that a repository can be read, and store it with its credentials
    #[command(after_help = "Any one FILE may be -, for standard input.")]
    Add(Box<Add>),
    /// List repositories, and whether they can be read
    #[command(alias = "ls")]
    List,
    /// Forget a repository and its credentials
    #[command(alias = "remove")]
    Rm {
        url: String,
        /// The project that it is scoped to
        #[arg(long)]
        project: Option<String>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
struct Add {
    url: String,
    /// [default: oci for an oci:// address, else git]
    #[arg(long = "type", value_enum, value_name = "TYPE")]
    kind: Option<Kind>,
    /// A name, which a Helm repository needs
    #[arg(long, required_if_eq("kind", "helm"))]
    name: Option<String>,
    /// Serve only this project with it
    #[arg(long)]
    project: Option<String>,
    /// The user; the password is asked for, unless a flag gives it
    #[arg(long, short)]
    username: Option<String>,
    /// Read the password or access token from standard input
    #[arg(long, conflicts_with = "password_file", requires = "username")]
    password_stdin: bool,
    /// A file with the password or access token
    #[arg(long, value_name = "FILE", requires = "username")]
    password_file: Option<PathBuf>,
    /// A file with a token to send as `Authorization: Bearer`
    #[arg(long, value_name = "FILE")]
    bearer_token_file: Option<PathBuf>,
    /// A private SSH key that has no passphrase
    #[arg(long, value_name = "FILE")]
    ssh_key_file: Option<PathBuf>,
    /// A client certificate in PEM form
    #[arg(long, value_name = "FILE", requires = "tls_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// The key of the client certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_key_file: Option<PathBuf>,
    /// The ID of a GitHub App to sign in as
    #[arg(long, value_name = "ID", requires = "github_app_key_file")]
    github_app_id: Option<i64>,
    /// The ID of the App's installation
    #[arg(long, value_name = "ID", requires = "github_app_id")]
    github_app_installation_id: Option<i64>,
    /// The App's private key
    #[arg(long, value_name = "FILE", requires = "github_app_id")]
    github_app_key_file: Option<PathBuf>,
    /// The API of a GitHub Enterprise server
    #[arg(long, value_name = "URL", requires = "github_app_id")]
    github_app_base_url: Option<String>,
    /// Reach the repository through this proxy
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// The Helm repository is an OCI registry
    #[arg(long)]
    enable_oci: bool,
    /// Check neither the repository's certificate nor its SSH host key
    #[arg(long)]
    skip_host_verification: bool,
    /// Replace the repository if it is stored already
    #[arg(long)]
    upsert: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Git,
    Helm,
    Oci,
}

pub async fn run(Repo { command, output, connect }: Repo) -> Outcome {
    let client = connect.client(super::sandbox_worker::sandbox()?).await?;
    let (value, page) = match command {
        Command::Add(options) => {
            let route = Route::new(&["repositories"]).with("upsert", if options.upsert { "true" } else { "" });
            let stored: Repository = client.post(route, &repository(&options)?).await?;
            (json!(stored), Page::of(format!("Added {}.", options.url.trim())))
        }
        Command::List => list(&client).await?,
        Command::Rm { url, project, yes } => {
            let shown = redact::url(&url);
            prompt::confirm(yes, &format!("Forget {shown} and its credentials on {}?", client.place()))?;
            match client
                .delete(Route::new(&["repositories", &url]).with("appProject", project.unwrap_or_default()))
                .await
            {
                Err(error) if error.code() == Some(Code::PermissionDenied) => {
                    return Err(
                        format!("{shown} is not stored, or you may not remove it; see `windlass repo list`").into()
                    );
                }
                deleted => deleted?,
            }
            (json!({"repo": shown}), Page::of(format!("Removed {shown}.")))
        }
    };
    match output {
        Output::Json => print_json(&value)?,
        Output::Text => page.print()?,
    };
    Ok(ExitCode::SUCCESS)
}

fn repository(options: &Add) -> Result<Repository, Box<dyn std::error::Error + Send + Sync>> {
    let url = options.url.trim();
    if url::Url::parse(url).is_ok_and(|url| url.password().is_some()) {
        return Err("the address holds a password, which every list would show; pass --username instead".into());
    }
    let kind = match options.kind {
        Some(Kind::Helm) => "helm",
        Some(Kind::Oci) => "oci",
        None if url.starts_with("oci://") => "oci",
        Some(Kind::Git) | None => "git",
    };
    let mut repository = Repository {
        repo: url.into(),
        r#type: kind.into(),
        name: options.name.clone().unwrap_or_default(),
        project: options.project.clone().unwrap_or_default(),
        username: options.username.clone().unwrap_or_default(),
        proxy: options.proxy.clone().unwrap_or_default(),
        enable_oci: options.enable_oci,
        insecure: options.skip_host_verification,
        github_app_id: options.github_app_id.unwrap_or_default(),
        github_app_installation_id: options.github_app_installation_id.unwrap_or_default(),
        github_app_enterprise_base_url: options.github_app_base_url.clone().unwrap_or_default(),
        ..Repository::default()
    };
    let password_file = options.password_file.as_deref().or(options.password_stdin.then_some(Path::new("-")));
    // The last of each is what ends the value: SSH refuses a key that has no final line end.
    let files = [
        (&mut repository.password, password_file, ""),
        (&mut repository.bearer_token, options.bearer_token_file.as_deref(), ""),
        (&mut repository.ssh_private_key, options.ssh_key_file.as_deref(), "\n"),
        (&mut repository.tls_client_cert_data, options.tls_cert_file.as_deref(), "\n"),
        (&mut repository.tls_client_cert_key, options.tls_key_file.as_deref(), "\n"),
        (&mut repository.github_app_private_key, options.github_app_key_file.as_deref(), "\n"),
    ];
    if files.iter().filter(|(_, file, _)| file.is_some_and(prompt::is_stdin)).count() > 1 {
        return Err("only one secret can come from standard input; put the others in files".into());
    }
    for (field, file, end) in files {
        if let Some(file) = file {
            *field = prompt::read_secret(file)?.expose_secret().to_owned() + end;
        }
    }
    if options.username.is_some() && password_file.is_none() && options.ssh_key_file.is_none() {
        repository.password = prompt::ask_password("pass --password-stdin or --password-file")?.expose_secret().into();
    }
    Ok(repository)
}

async fn list(client: &Client) -> Result<(Value, Page), crate::client::ClientError> {
    let repositories: Vec<Repository> = client.list(Route::new(&["repositories"])).await?;
    if repositories.is_empty() {
        Line::from("No repositories are stored. A public one needs no entry.").tell();
    }
    let row = |repository: &Repository| {
        let Repository { repo, r#type, name, project, connection_state, .. } = repository.clone();
        let state = connection_state.unwrap_or_default();
        [
            redact::url(&repo).into(),
            r#type.into(),
            name.into(),
            project.into(),
            Line::status(&state.status),
            state.message.into(),
        ]
    };
    let mut page = Page::default();
    page.table(["URL", "TYPE", "NAME", "PROJECT", "STATUS", "MESSAGE"], repositories.iter().map(row));
    Ok((json!(repositories), page))
}
