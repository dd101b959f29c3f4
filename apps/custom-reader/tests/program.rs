//! The added readers from outside.

use std::process::Command;

fn run(args: &[&str]) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_custom-reader"));
    let output = command.args(args).env("TWOPORT_PATH", ".").output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_reader_in_rust_is_called_and_checked_like_the_others() {
    let read = ["read", "../../operators/template/tests/sample.txt", "--reader=template"];
    let (code, text) = run(&read);
    assert!(code == Some(1) && text.starts_with(r#"{"lot":"A17","quantity":40}"#), "{text}");
    let (code, text) = run(&[&read[..], &["--set=debug_dri=logs"]].concat());
    assert!(code == Some(2) && text.contains("did you mean `debug_dir`?"), "{text}");
}

#[test]
fn a_reader_in_python_is_found_by_its_extension() {
    let (code, text) = run(&["read", "python/sample.recipe"]);
    let first = r#"{"section":"press 1","key":"force","value":"180"}"#;
    assert!(
        code == Some(1) && text.starts_with(first) && text.contains("3 records, 1 invalid"),
        "{text}"
    );
    let (code, text) = run(&["read", "python/sample.recipe", "--set=coment=;"]);
    assert!(code == Some(2) && text.contains("did you mean `comment`?"), "{text}");
}
