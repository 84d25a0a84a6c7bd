//! The flags that place the server in a site's paths, and say what else is served there.

use std::path::PathBuf;

use clap::Args;
use clap::builder::BoolishValueParser;
use windlass_core::settings::parameters::ServerParameters;
use windlass_server::{DexServer, Site, SubPath, UiFiles};

#[derive(Args, Clone)]
pub struct SiteFlags {
    /// Serve the UI and the API under this path, such as /cd
    #[arg(long, env = "WINDLASS_ROOT_PATH", value_name = "PATH")]
    root_path: Option<SubPath>,
    /// The path that browsers see, behind a proxy that removes it from each request [default: the root path]
    #[arg(long, env = "WINDLASS_BASE_HREF", value_name = "PATH")]
    base_href: Option<SubPath>,
    /// Serve the web UI from this directory, and not the one that is built in
    #[arg(long, env = "WINDLASS_UI_DIR", value_name = "DIR")]
    ui_dir: Option<PathBuf>,
    /// Where the Dex of dex.config listens
    #[arg(long, env = "WINDLASS_DEX_SERVER", value_name = "ADDRESS", default_value = "argocd-dex-server:5556")]
    dex_server: String,
    /// Reach Dex without TLS
    #[arg(long, env = "WINDLASS_DEX_SERVER_PLAINTEXT", value_parser = BoolishValueParser::new())]
    dex_server_plaintext: bool,
    /// Accept only the certificate of the chart's Dex, or of the Secret argocd-dex-server-tls
    #[arg(long, env = "WINDLASS_DEX_SERVER_STRICT_TLS", value_parser = BoolishValueParser::new())]
    dex_server_strict_tls: bool,
    /// Pass requests under /extensions on to the services of extension.config
    #[arg(long, env = "WINDLASS_ENABLE_PROXY_EXTENSION", value_parser = BoolishValueParser::new())]
    enable_proxy_extension: bool,
}

impl SiteFlags {
    pub fn site(self, parameters: ServerParameters) -> Result<Site, String> {
        if let Some(directory) = self.ui_dir.as_ref().filter(|directory| !directory.join("index.html").is_file()) {
            return Err(format!(
                "{} has no index.html; set WINDLASS_UI_DIR to a built UI, or unset it",
                directory.display()
            ));
        }
        let root_path = self.root_path.unwrap_or_default();
        Ok(Site {
            base_href: self.base_href.filter(|path| !path.as_str().is_empty()).unwrap_or_else(|| root_path.clone()),
            root_path,
            parameters,
            dex: DexServer {
                address: self.dex_server,
                is_plaintext: self.dex_server_plaintext,
                is_strict: self.dex_server_strict_tls,
            },
            proxies_extensions: self.enable_proxy_extension,
            files: self.ui_dir.map_or(UiFiles::Embedded(windlass_ui::FILES), UiFiles::Directory),
        })
    }
}
