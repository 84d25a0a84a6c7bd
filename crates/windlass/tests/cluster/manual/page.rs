//! As much of Markdown as the manual uses.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Page {
    /// From the root of the repository.
    pub path: PathBuf,
    /// The lines outside code blocks.
    pub prose: String,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// `PATH:LINE`, for messages.
    pub place: String,
    pub language: String,
    pub text: String,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Every page under `docs`, and those beside it, such as the README.
pub fn all() -> Vec<Page> {
    let (root, mut pages) = (root(), Vec::new());
    let mut directories = vec![root.clone()];
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() && path.starts_with(root.join("docs")) {
                directories.push(path);
            } else if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(Page::read(path.strip_prefix(&root).unwrap()));
            }
        }
    }
    pages.sort_by(|a, b| a.path.cmp(&b.path));
    pages
}

impl Page {
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let mut page = Self { path: path.to_owned(), prose: String::new(), blocks: Vec::new() };
        let mut open: Option<Block> = None;
        for (index, line) in fs::read_to_string(root().join(path)).unwrap().lines().enumerate() {
            match (line.strip_prefix("```"), &mut open) {
                (Some(_), Some(_)) => page.blocks.extend(open.take()),
                (Some(language), None) => {
                    let place = format!("{}:{}", path.display(), index + 1);
                    open = Some(Block { place, language: language.to_owned(), text: String::new() });
                }
                (None, Some(block)) => block.text.extend([line, "\n"]),
                (None, None) => page.prose.extend([line, "\n"]),
            }
        }
        assert!(open.is_none(), "a code block of {} does not end", path.display());
        page
    }

    /// The targets of its links and images.
    pub fn links(&self) -> Vec<String> {
        let outside_code: String = self.prose.split('`').step_by(2).collect();
        outside_code.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0.to_owned())).collect()
    }

    /// The anchors of its headings, as GitHub makes them.
    pub fn anchors(&self) -> Vec<String> {
        let headings = self.prose.lines().filter(|line| line.starts_with('#'));
        let anchor = |heading: &str| {
            let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
            title.chars().filter(|letter| letter.is_alphanumeric() || ['-', '_'].contains(letter)).collect()
        };
        headings.map(anchor).collect()
    }
}
