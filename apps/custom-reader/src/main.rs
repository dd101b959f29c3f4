//! Twoport's whole command line, with a reader from another crate.

fn main() -> std::process::ExitCode {
    let mut registry = twoport::Registry::default();
    twoport::standard_toolkit(&mut registry);
    registry.add::<twoport_template::TemplateReader>();
    twoport_cli::main(&registry)
}
