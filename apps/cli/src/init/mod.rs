//! `twoport init`: a pipeline for the files that a folder has.

mod look;
mod text;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use twoport::Registry;

use crate::args::InitArgs;
use crate::console::{Console, counted};
use crate::exit::{Outcome, before_start};

pub(crate) fn init(args: &InitArgs, registry: &Registry, console: &Console) -> Outcome {
    let (folder, target) = (&args.folder, &args.output);
    let root =
        folder.canonicalize().map_err(|error| before_start(error).within(folder.display()))?;
    let is_printed = target == Path::new("-");
    let mistake = match target.extension() {
        _ if !root.is_dir() => {
            return Err(before_start("this is not a folder").within(folder.display()).into());
        }
        _ if is_printed => None,
        Some(extension) if extension == "toml" => {
            target.exists().then_some("is there already; name another with --output")
        }
        _ => Some("must end in .toml"),
    };
    if let Some(mistake) = mistake {
        return Err(before_start(format_args!("{} {mistake}", target.display())).into());
    }
    let home = std::path::absolute(target)?.with_file_name("");
    let home = home.canonicalize().map_err(|error| before_start(error).within(target.display()))?;
    let input = match root.strip_prefix(&home) {
        Ok(within) if within.as_os_str().is_empty() => PathBuf::from("."),
        Ok(within) => within.to_owned(),
        Err(_) => root.clone(),
    };

    let found = look::at(&root, &home, registry)?;
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    // An output folder has the progress, so another pipeline's would have nothing sent.
    let mut outs = (1..).map(|n| if n == 1 { "out".to_owned() } else { format!("out{n}") });
    let out = outs.find(|out| !home.join(out).exists()).expect("the numbers have no end");
    let text = text::pipeline(&name, &input, &out, &found);
    if is_printed {
        return Ok(io::stdout().write_all(text.as_bytes()).map(|()| true)?);
    }
    File::create_new(target)?.write_all(text.as_bytes())?;
    let (target, parsers) = (target.display(), counted(found.parsers.len() as u64, "parser"));
    let files = counted(found.parsers.iter().map(|parser| parser.files as u64).sum(), "file");
    let left = found.unread.iter().map(|unread| unread.files as u64).sum::<u64>();
    let left = (left > 0)
        .then(|| format!(", and notes on {} that it cannot read yet", counted(left, "file")));
    console.say(format_args!(
        "wrote {target}, with {parsers} for {files}{}. Look it over, and then:\n  twoport check {target}\n  twoport run {target} --once",
        left.unwrap_or_default()
    ));
    Ok(true)
}
