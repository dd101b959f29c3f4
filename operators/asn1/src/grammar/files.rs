//! The files that `grammar` names.

use std::path::{Path, PathBuf};
use std::{fs, io};

use twoport_core::ConfigError;

const EXTENSIONS: [&str; 2] = ["asn", "asn1"];
/// All of 3GPP's charging modules together have under 2 MiB.
const LARGEST: u64 = 16 << 20;

pub(crate) struct GrammarFile {
    pub name: String,
    pub text: String,
}

impl GrammarFile {
    /// Each of `paths`, relative to `folder`, is a file or a folder of them.
    pub fn read_all(paths: &[PathBuf], folder: &Path) -> Result<Vec<Self>, ConfigError> {
        let mut files: Vec<(PathBuf, Self)> = Vec::new();
        for path in paths.iter().map(|path| folder.join(path)) {
            let within =
                if path.is_dir() { listed(&path).map_err(trouble(&path))? } else { vec![path] };
            for path in within {
                let real = path.canonicalize().map_err(trouble(&path))?;
                if files.iter().all(|(seen, _)| *seen != real) {
                    files.push((real, Self::read(&path).map_err(trouble(&path))?));
                }
            }
        }
        Ok(files.into_iter().map(|(_, file)| file).collect())
    }

    fn read(path: &Path) -> io::Result<Self> {
        if path.metadata()?.len() > LARGEST {
            return Err(io::Error::other(format!("a grammar file has at most {LARGEST} bytes")));
        }
        // Only comments are ever anything but ASCII, so what is lost of another encoding is harmless.
        let text = encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned();
        Ok(Self { name: path.display().to_string(), text })
    }
}

fn listed(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let is_hidden =
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let extension = path.extension().unwrap_or_default();
        !is_hidden
            && path.is_file()
            && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    paths.sort();
    if paths.is_empty() {
        return Err(io::Error::other(
            "this folder has no .asn or .asn1 file; name files of other endings one by one",
        ));
    }
    Ok(paths)
}

fn trouble(path: &Path) -> impl Fn(io::Error) -> ConfigError {
    move |error| ConfigError::new(error.to_string()).within(path.display())
}
