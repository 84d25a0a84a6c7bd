//! `windlass login` and `windlass logout`.

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use clap::Args;
use secrecy::{ExposeSecret, SecretString};

use windlass_wire::messages::session::{GetUserInfoResponse, SessionCreateRequest, SessionResponse};
use windlass_wire::messages::settings::Settings;

use super::Outcome;
use crate::client::logins::{Login, Logins};
use crate::client::remote::{self, Remote};
use crate::client::{Client, ClientError, Code, Route, Trust, sso};
use crate::terminal::{Line, Page, WARN, prompt};

const DEFAULT_USER: &str = "admin";
const FOR_SCRIPTS: &str = "pass --password-stdin or --token-stdin";
const BROWSER_OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

#[derive(Args)]
pub struct LogIn {
    /// HOST, HOST:PORT or a URL [default: the last login]
    #[arg(env = "WINDLASS_SERVER")]
    server: Option<String>,
    /// A local account [default: single sign-on where the server offers it, else admin]
    #[arg(long, short)]
    username: Option<String>,
    /// Read the password from standard input, and do not ask for it
    #[arg(long)]
    password_stdin: bool,
    /// Read a token of an account or a project from standard input
    #[arg(long, conflicts_with_all = ["username", "password_stdin"])]
    token_stdin: bool,
    /// Sign on in a browser, with the server's identity provider
    #[arg(long, conflicts_with_all = ["username", "password_stdin", "token_stdin"])]
    sso: bool,
    /// The port on localhost to which the provider sends the browser back
    #[arg(long, value_name = "PORT", default_value_t = 8085)]
    sso_port: u16,
    /// Print the provider's address, and open no browser
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    trust: Trust,
}

#[derive(Args)]
pub struct LogOut {
    /// HOST, HOST:PORT or a URL [default: the last login]
    server: Option<String>,
}

pub async fn log_in(options: LogIn) -> Outcome {
    let mut logins = Logins::load()?;
    // A server that is named is trusted only as the flags say, whatever an earlier login allowed.
    let (address, earlier) = match (options.server.as_deref().filter(|server| !server.is_empty()), logins.current) {
        (Some(server), _) => (remote::address(server, options.trust.plaintext)?, Login::default()),
        (None, Some(current)) => (current.clone(), logins.servers.remove(&current).unwrap_or_default()),
        (None, None) => return Err("name the server: windlass login HOST[:PORT]".into()),
    };
    let mut login = Login { insecure: earlier.insecure, authorities: earlier.authorities, ..Login::default() };
    options.trust.apply(&mut login)?;
    let connect = |login: &Login| Remote::new(address.clone(), login.clone()).map(Client::Remote);

    // This comes first so that nobody types a password for a server that can't be reached or trusted.
    let anonymous = connect(&login)?;
    let settings: Settings = anonymous.get(Route::new(&["settings"])).await?;
    let offer = sso::offer(settings);
    let is_undecided = options.username.is_none() && !options.password_stdin && prompt::is_interactive();
    login.is_session = !options.token_stdin;
    match offer {
        _ if options.token_stdin => login.token = prompt::read_secret(Path::new("-"))?,
        Some(offer) if options.sso || is_undecided => {
            sso::sign_on(&offer, options.sso_port, &mut login, |url| show(url.as_str(), options.no_browser)).await?;
        }
        None if options.sso => {
            return Err(
                format!("{address} offers no single sign-on; set oidc.config or dex.config in its argocd-cm").into()
            );
        }
        _ => login.token = with_password(&anonymous, &options).await?,
    }

    let unrenewed = Login { renewal: None, ..login.clone() };
    let user: GetUserInfoResponse =
        connect(&unrenewed)?.get(Route::new(&["session", "userinfo"])).await.map_err(without_advice)?;
    if !user.logged_in {
        return Err(format!("{address} does not accept the token; it may have run out or been revoked").into());
    }
    Logins::change(|logins| {
        logins.servers.insert(address.clone(), login);
        logins.current = Some(address.clone());
    })?;
    Page::of(format!("Logged in to {address} as {}.", user.username)).print()?;
    Ok(ExitCode::SUCCESS)
}

async fn with_password(client: &Client, options: &LogIn) -> Result<SecretString, ClientError> {
    let username = match &options.username {
        Some(username) => username.clone(),
        None if options.password_stdin => String::new(),
        None => prompt::ask(&format!("Username [{DEFAULT_USER}]:"), FOR_SCRIPTS)?,
    };
    let username = if username.is_empty() { DEFAULT_USER } else { &username };
    let password =
        if options.password_stdin { prompt::read_secret(Path::new("-"))? } else { prompt::ask_password(FOR_SCRIPTS)? };
    let request = SessionCreateRequest {
        username: username.into(),
        password: password.expose_secret().into(),
        ..Default::default()
    };
    Ok(client.post::<SessionResponse>(Route::new(&["session"]), &request).await.map_err(without_advice)?.token.into())
}

/// Someone who is logging in need not be told to log in.
fn without_advice(error: ClientError) -> ClientError {
    match error {
        ClientError::Refused { message, .. } => ClientError::Refused { code: Code::Other, message },
        other => other,
    }
}

fn show(url: &str, no_browser: bool) {
    Line::from(format!("Sign on at {url}")).tell();
    if !no_browser {
        // Where there is no browser, the address above is the way.
        let _ = Command::new(BROWSER_OPENER).arg(url).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}

pub async fn log_out(options: LogOut) -> Outcome {
    let mut logins = Logins::load()?;
    let address = match &options.server {
        None => logins.current.take().ok_or("you are not logged in")?,
        Some(server) => {
            let spellings = [false, true].map(|is_plaintext| remote::address(server, is_plaintext).ok());
            let known = spellings.into_iter().flatten().find(|address| logins.servers.contains_key(address));
            known.ok_or("you are not logged in to that server")?
        }
    };
    let login = logins.servers.remove(&address).unwrap_or_default();
    let mut was_current = false;
    Logins::change(|logins| {
        logins.servers.remove(&address);
        was_current = logins.current.take_if(|current| *current == address).is_some();
    })?;
    if login.is_session
        && let Err(error) = Remote::new(address.clone(), login)?.revoke().await
    {
        Line::styled(WARN, format!("The token is forgotten here, but stays valid until it runs out: {error}")).tell();
    }
    let next = if was_current { " Commands now go straight through your kubeconfig." } else { "" };
    Page::of(format!("Logged out of {address}.{next}")).print()?;
    Ok(ExitCode::SUCCESS)
}
