//! The tabular reader, with its documents read back by an XML parser.

use quick_xml::events::Event;
use serde_json::{Value, json};
use twoport_core::arrow_array::cast::AsArray;
use twoport_core::{Data, Earlier, Report, Source, conformance, parse_options, read_file};
use twoport_tabular::TabularReader;

fn reader(options: Value) -> TabularReader {
    parse_options(options).and_then(TabularReader::new).unwrap()
}

fn read_source(options: Value, source: &Source) -> (Vec<String>, Vec<u64>, Report) {
    let (mut documents, mut invalid) = (Vec::new(), Vec::new());
    let (report, result) = read_file(&reader(options), source, |data, _| {
        match data {
            Data::Parsed(parsed) => documents
                .extend(parsed.batch["xml"].as_string::<i32>().iter().flatten().map(str::to_owned)),
            Data::Invalid(rejected) => invalid.push(rejected.record),
            Data::End { .. } => {}
        }
        Ok(())
    });
    result.unwrap();
    (documents, invalid, report)
}

/// For each element within `extension`: its `name` or else its own, and its text.
fn cells(document: &str) -> Vec<(String, String)> {
    let (mut parser, mut open) = (quick_xml::Reader::from_str(document), false);
    let mut found = Vec::new();
    loop {
        match parser.read_event().unwrap() {
            Event::Start(start) if open => {
                let raw = start
                    .try_get_attribute("name")
                    .unwrap()
                    .map_or(start.name().as_ref().to_owned(), |name| name.value.into_owned());
                let text = parser.read_text(start.name()).unwrap();
                found.push((
                    quick_xml::escape::unescape(&raw).unwrap().into_owned(),
                    quick_xml::escape::unescape(&text).unwrap().into_owned(),
                ));
            }
            Event::Start(start) => open = start.name().as_ref() == "extension",
            Event::Eof => return found,
            _ => {}
        }
    }
}

fn values(options: Value, text: &str) -> Vec<Vec<String>> {
    let (documents, ..) = read_source(options, &Source::from_bytes("t.txt", text));
    documents
        .iter()
        .map(|document| cells(document).into_iter().map(|(_, value)| value).collect())
        .collect()
}

#[test]
fn a_row_under_a_header_is_this_document() {
    let source = Source::from_bytes("in/lots.txt", "lot\tqty\tresult\n00417\t5\tPASS\n");
    let expected = "<doc><parent><fetchUrl>in/lots.txt</fetchUrl></parent><subDocId>lots.txt-0</subDocId>\
        <extension source=\"TabularSubJobExtractor\"><field name=\"lot\">00417</field><field name=\"qty\">5</field>\
        <field name=\"result\">PASS</field></extension></doc>";
    assert_eq!(
        read_source(json!({"separator": "tab", "headersOnFirstRow": true}), &source).0,
        [expected]
    );
}

#[test]
fn mapped_columns_become_elements() {
    for map in [
        json!([{"from": "column0", "to": "word"}, {"from": "column2", "to": "sort"}]),
        json!({"column0": "word", "column2": "sort"}),
    ] {
        let (documents, ..) = read_source(
            json!({"separator": "tab", "metadataMap": map}),
            &Source::from_bytes("t.txt", "valve\t12\tnoun\nopen\t3\n"),
        );
        assert!(
            documents[0]
                .contains("<word>valve</word><field name=\"column1\">12</field><sort>noun</sort>")
        );
        assert!(documents[1].contains("t.txt-1<") && documents[1].contains("<sort></sort>"));
    }
    let refusal = parse_options(json!({"metadataMap": {"a": "b c"}}))
        .and_then(TabularReader::new)
        .err()
        .unwrap();
    assert!(refusal.to_string().contains("`b c` cannot be the name of an XML element"));
    let (_, result) = read_file(
        &reader(json!({"metadataMap": {"colum0": "a"}})),
        &Source::from_bytes("t.txt", "x\n"),
        |_, _| Ok(()),
    );
    assert!(result.unwrap_err().to_string().contains("did you mean `column0`?"));
}

#[test]
fn a_backslash_escapes_punctuation_and_is_otherwise_text() {
    let text = r#""a,b","5\" bolt",\"x,c\,d,C:\temp\new,\\,\n"#;
    assert_eq!(
        values(json!({"separator": "comma"}), text),
        [["a,b", "5\" bolt", "\"x", "c,d", r"C:\temp\new", "\\", r"\n"]]
    );
    assert_eq!(values(json!({"ignoreQuotes": true}), "\"a,b\"\n"), [["\"a", "b\""]]);
    assert_eq!(values(json!({}), "C:\\dir\\\nnext\n"), [["C:\\dir\\"], ["next"]]);
}

#[test]
fn any_cell_and_any_header_make_well_formed_xml() {
    let mut random = fastrand::Rng::with_seed(7);
    let alphabet = [
        "<", ">", "&", "\"", "'", "]]>", "&amp;", "\t", "\n", "\r", ",", " ", "é", "\u{7}",
        "\u{ffff}", "\\", "a",
    ];
    let mut cell = |index: usize| {
        (0..random.usize(..70))
            .fold(format!("c{index}"), |text, _| text + alphabet[random.usize(..alphabet.len())])
            + "z"
    };
    let rows: Vec<Vec<_>> = (0..300).map(|_| (0..3).map(&mut cell).collect()).collect();
    let quoted = |cell: &String| format!("\"{}\"", cell.replace('\\', "\\\\").replace('"', "\\\""));
    let text: String = rows
        .iter()
        .map(|row| row.iter().map(quoted).collect::<Vec<_>>().join(",") + "\n")
        .collect();
    let (documents, _, report) = read_source(
        json!({"separator": ",", "headersOnFirstRow": true}),
        &Source::from_bytes("<&>.txt", text),
    );
    let shown = |cell: &String| cell.replace('\u{7}', "␇").replace('\u{ffff}', "\u{fffd}");
    let expected = rows[1..]
        .iter()
        .map(|row| rows[0].iter().map(shown).zip(row.iter().map(shown)).collect::<Vec<_>>());
    assert!(documents.iter().map(|document| cells(document)).eq(expected));
    assert!(
        documents
            .iter()
            .all(|document| document.chars().all(|each| each >= ' ' && each != '\u{ffff}'))
    );
    assert!(report.details["replacedCharacters"].as_u64() > Some(0));
}

#[test]
fn bad_rows_keep_their_numbers_whatever_the_chunk_size() {
    let text: String = (0..5000)
        .map(|n| {
            if n % 3 == 1 || (100..200).contains(&n) {
                "\"a\"b,c\n".into()
            } else {
                format!("{n},x\n")
            }
        })
        .collect();
    for rows in [1, 7, 10_000] {
        let (documents, invalid, _) =
            read_source(json!({"chunk_size": rows}), &Source::from_bytes("t.txt", text.clone()));
        assert!(
            documents
                .iter()
                .all(|document| document.contains(&format!("t.txt-{}<", cells(document)[0].1)))
        );
        assert!(invalid.into_iter().eq((0..5000).filter(|n| n % 3 == 1 || (100..200).contains(n))));
    }
    conformance::check(reader(json!({"keep_columns": true})), b"a,b\n1,2,3\n\"x\\\"\",y\nlast");
}

#[test]
fn a_file_that_is_renamed_half_way_gives_the_same_documents() {
    let (before, _, report) = read_source(json!({}), &Source::from_bytes("a.log", "1,2\n"));
    let mut renamed = Source::from_bytes("a.log.1", "1,2\n");
    renamed.earlier = report.detected.map(|detected| Earlier { detected, may_widen: true });
    assert_eq!(read_source(json!({}), &renamed).0, before);
}

#[test]
fn a_mapping_takes_any_letter_case_and_a_name_of_any_european_letters() {
    let options = json!({"headersOnFirstRow": true, "metadataMap": {"lot": "część"}});
    let (documents, ..) = read_source(options, &Source::from_bytes("t.csv", "Lot\nA\n"));
    assert_eq!(cells(&documents[0]), [("część".to_owned(), "A".to_owned())]);
}

#[test]
fn a_path_that_ends_in_a_backslash_does_not_swallow_the_next_cell() {
    let source =
        Source::from_bytes("a.csv", "dir,n\nC:\\lots\\,2\nC:\\lots\\\\,3\na\\,b,4\nshort\n");
    let (documents, invalid, _) =
        read_source(json!({"headersOnFirstRow": true, "separator": ","}), &source);
    let firsts: Vec<_> = documents.iter().map(|document| cells(document).remove(0).1).collect();
    assert_eq!(
        (firsts, invalid),
        (["C:\\lots\\", "a,b", "short"].map(String::from).to_vec(), vec![0])
    );
}

#[test]
fn a_file_that_was_begun_with_such_rows_padded_goes_on_so() {
    let mut source = Source::from_bytes("a.csv", "dir,n\nC:\\lots\\,2\n");
    let table = json!({"encoding": "UTF-8", "separator": ",", "types": ["string", "string"]});
    let detected = json!({"url": "a.csv", "name": "a.csv", "table": table});
    source.earlier = Some(Earlier { detected, may_widen: true });
    let (documents, invalid, _) = read_source(json!({"headersOnFirstRow": true}), &source);
    assert_eq!((documents.len(), invalid.len()), (1, 0));
}
