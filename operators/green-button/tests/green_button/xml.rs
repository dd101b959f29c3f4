//! The many spellings of one document, and documents that are refused.

use crate::{feed, house, meter, read, reading, try_read, within};

#[test]
fn every_spelling_gives_the_same_rows() {
    let plain = feed(&house()).replace("UsagePoint/1", "UsagePoint/é");
    let declared =
        |encoding: &str| format!("<?xml version=\"1.0\" encoding=\"{encoding}\"?>\n{plain}");
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", declared("UTF-16")).encode_utf16().flat_map(order).collect()
    };
    let spellings: [Vec<u8>; 10] = [
        plain.replace('<', "<ns1:").replace("<ns1:/", "</ns1:").into(),
        plain.replace('>', " >\r\n\t").replace("/ >", "/>").into(),
        plain
            .replace("<value>", "<value unit='>'><!-- <value>9</value> --><![CDATA[")
            .replace("</value>", "]]></value>")
            .into(),
        plain
            .replace("<entry>", "<entry><title>PG&E &amp; sons</title>")
            .replace('é', "&#233;")
            .into(),
        format!(
            "\u{feff}<!DOCTYPE feed SYSTEM \"feed.dtd\"><?xml-stylesheet href=\"a.xslt\"?>{plain}"
        )
        .into(),
        declared("utf-16").into(),
        declared("ISO-8859-1").chars().map(|each| each as u8).collect(),
        format!("\u{feff}{}", declared("ISO-8859-1")).into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for (at, spelling) in spellings.iter().enumerate() {
        assert_eq!(try_read(spelling), Ok(read(&plain)), "spelling {at}");
    }
}

#[track_caller]
fn fails(xml: impl AsRef<[u8]>, code: &str, words: &str) {
    let failure = try_read(xml).unwrap_err();
    assert!(failure.code == code && failure.message.contains(words), "{failure:?}");
}

#[test]
fn no_entity_is_expanded() {
    for definition in ["\"7\"", "SYSTEM \"seven.txt\""] {
        let body = meter("uom 72", &reading(0, "value &seven;"));
        fails(
            format!("<!DOCTYPE feed [<!ENTITY seven {definition}>]>{body}"),
            "entity",
            "`&seven;`",
        );
    }
}

#[test]
fn what_would_lose_readings_fails_the_file() {
    let whole = meter("uom 72", &reading(0, "value 1").repeat(3));
    (1..whole.len()).for_each(|cut| fails(&whole[..cut], "damaged", "line"));
    fails(whole.replace("</uom>", "</unit>"), "damaged", "(line 2)");
    fails("start,value\n0,1\n", "damaged", "text outside");
    fails("<html><body>Please log in</body></html>", "not_green_button", "`html`");
    fails(whole.replace("IntervalBlock", "Block"), "not_green_button", "IntervalBlock");
    let escaped = reading(0, "value 1").replace('<', "&lt;");
    fails(feed(&[within("entry", &within("content", &escaped))]), "not_green_button", "as text");
}

#[test]
fn nesting_and_lengths_have_limits() {
    fails("<a>".repeat(100_000), "too_deep", "64");
    fails(within("feed", &"x".repeat(9 << 20)), "too_large", "8388608");
    fails(
        meter("uom 72", &reading(0, &format!("other {}", "<b/>".repeat(3 << 20)))),
        "too_large",
        "8388608",
    );
}
