"""A compiled type as one plain module. asn1c cannot compile 3GPP's modules as they are."""

from pycrate_asn1rt.asnobj import ASN1Obj

CLASSES = ("UNIVERSAL ", "APPLICATION ", "", "PRIVATE ")


def flattened(root: ASN1Obj) -> str:
    """The module, in which `root` is called `Record`. It has the same tags, and no constraints."""
    names: dict[int, str] = {}
    lines: list[str] = []

    def tagged(kind: ASN1Obj) -> str:
        tags = [f"[{CLASSES[group]}{number}] EXPLICIT " for group, number in kind._tagc]
        if kind.TYPE not in ("CHOICE", "OPEN_TYPE", "ANY"):
            tags[-1] = "" if kind._tagc[-1][0] == 0 else tags[-1].replace("EXPLICIT", "IMPLICIT")
        return "".join(tags) + bare(kind)

    def bare(kind: ASN1Obj) -> str:
        if kind.TYPE not in ("SEQUENCE", "SET", "CHOICE", "SEQUENCE OF", "SET OF", "ENUMERATED"):
            return {"OPEN_TYPE": "ANY"}.get(kind.TYPE, kind.TYPE)
        if id(kind._cont) not in names:
            name = names[id(kind._cont)] = f"T{len(names)}"
            lines.append(f"{name} ::= {kind.TYPE} {contents(kind)}")
        return names[id(kind._cont)]

    def contents(kind: ASN1Obj) -> str:
        if kind.TYPE.endswith(" OF"):
            return tagged(kind._cont)
        if kind.TYPE == "ENUMERATED":
            items = [f"v{index}({number})" for index, number in enumerate(kind._cont.values())]
        else:
            is_required = {name: kind.TYPE == "CHOICE" or name in kind._root_mand for name in kind._cont}
            members = enumerate(kind._cont.items())
            items = [
                f"f{index} {tagged(member)}{'' if is_required[name] else ' OPTIONAL'}"
                for index, (name, member) in members
            ]
        return f"{{ {', '.join(items or ['...'])} }}"

    lines.append(f"Record ::= {tagged(root)}")
    return "\n".join(["Flat DEFINITIONS ::= BEGIN", *lines, "END"])
