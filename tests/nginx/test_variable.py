"""What the variable says, and where it can be used."""

from urllib.parse import quote, quote_plus

import pytest


def test_a_key_added_by_the_tool_is_seen_by_the_next_request(serve, load, tool, name):
    load("old")
    site = serve()
    assert site.texts("/answer?id=old") == {"maybe"}
    assert site.texts("/answer?id=new") == {"absent"}
    tool("add", name, "new")
    assert site.texts("/answer?id=new") == {"maybe"}


def test_an_empty_key_is_looked_up_like_any_other(serve, load, tool, name):
    load("old")
    site = serve()
    assert site.get("/answer").text == site.get("/answer?id=").text == "absent"
    tool("add", name, "")
    assert site.get("/answer").text == site.get("/answer?id=").text == "maybe"


def test_it_works_in_if_map_and_log_formats(serve, load, eventually):
    load("old")
    site = serve(
        "map $known $verdict { absent refuse; default pass; } log_format brief $arg_id=$known;",
        """location = /l {
            access_log answers.log brief;
            if ($known = absent) { return 404 $verdict; }
            return 200 $verdict;
        }""",
        workers=1,
    )
    assert site.get("/l?id=old")[:2] == (200, "pass")
    assert site.get("/l?id=new")[:2] == (404, "refuse")
    eventually(lambda: (site.folder / "answers.log").read_text() == "old=maybe\nnew=absent\n")


def test_each_variable_has_its_own_filter_and_key(serve, load, name):
    load("shop:7", "fixed")
    site = serve(
        f"""shmbloom $pair {name} $http_tenant:$arg_id;
            shmbloom $constant {name} fixed;
            shmbloom $other {name}-missing $arg_id;""",
        'location = /all { return 200 "$known $pair $constant $other"; }',
    )
    assert site.get("/all?id=7", {"Tenant": "shop"}).text == "absent maybe maybe unknown"


def test_a_key_may_be_a_capture_or_a_variable_with_text(serve, load, name):
    load("7", "7.png")
    site = serve(
        f"shmbloom $captured {name} $1; shmbloom $suffixed {name} $arg_id.png;",
        'location ~ ^/c/(.*) { return 200 "$captured $suffixed"; }',
    )
    assert site.get("/c/7?id=8").text == "maybe absent"
    assert site.get("/c/8?id=7").text == "absent maybe"


def test_the_key_is_not_evaluated_until_the_variable_is_read(serve, load, name):
    load("old")
    site = serve(
        f"shmbloom $lazy {name} $never_set;",
        """location = /set { set $never_set old; }
           location = /read { return 200 $lazy; }""",
    )
    site.get("/answer?id=old")
    assert "uninitialized" not in site.log
    site.get("/read")
    assert 'uninitialized "never_set"' in site.log


def test_encoded_keys_agree_with_the_tool(serve, load, tool, name):
    stored = ["短链接", "a b", "c+d", "e/f", "100%", "g%41", "é + ü&=?", "😀"]
    keys = stored + ["短链", "a  b", "e//f", "gB", "ü"]
    load(*stored)
    site = serve(
        f"shmbloom $by_path {name} $segment;",
        "location ~ ^/p/(?<segment>.*) { return 200 $by_path; }",
    )
    expected = tool.answers(name, *keys)
    assert expected == ["maybe"] * len(stored) + ["absent"] * 5
    for encode in (quote_plus, quote, lambda key: quote(key, safe="+")):
        assert [site.get(f"/answer?id={encode(key)}").text for key in keys] == expected
    assert {site.get(f"/p/{quote(key)}").text for key in stored} == {"maybe"}


@pytest.mark.parametrize("sent, key", [
    ("%e7%9f%ad", "短"), ("5%+%41", "5% A"), ("%zz%41", "%zzA"), ("%41%4", "A%4"), ("%41%", "A%"),
    ("a%00b", "a\0b"), ("%2B+", "+ "), ("%41+" * 1500, "A " * 1500),
], ids=lambda text: ascii(text[:12]))
def test_odd_escapes_are_decoded_as_applications_do(serve, load, tool, name, sent, key):
    load("old")
    site = serve(workers=1)
    assert site.get(f"/answer?id={sent}").text == "absent"
    tool("add", name, "--exact", input=key)
    assert site.get(f"/answer?id={sent}").text == "maybe"


def test_exact_asks_for_no_other_spelling(serve, load, name):
    load("a b", "短", "c%20d")
    site = serve(f"shmbloom $raw {name} $http_key exact;", "location = /raw { return 200 $raw; }")
    keys = ["a+b", "a%20b", "短", "c%20d"]
    answers = [site.get("/raw", {"Key": key.encode()}).text for key in keys]
    assert answers == ["absent", "absent", "maybe", "maybe"]


@pytest.mark.parametrize("jump", [
    "rewrite ^ /answer?id=old? last;",
    "error_page 418 = /answer?id=old; return 418;",
    "error_page 418 = @named; return 418;",
    "set $args id=old; return 200 $known;",
])
def test_the_answer_follows_the_key_within_a_request(serve, load, jump):
    load("old")
    site = serve(locations=f"""
        location = /jump {{ if ($known = absent) {{ {jump} }} return 500; }}
        location @named {{ set $args id=old; return 200 $known; }}""")
    assert site.get("/jump?id=new")[:2] == (200, "maybe")


def test_a_subrequest_and_its_parent_each_get_their_own_answer(serve, load):
    load("old")
    site = serve(locations="""location = /page {
        ssi on;
        ssi_types *;
        return 200 '$known <!--# include virtual="/answer?id=old" wait="yes" -->
                    <!--# echo var="known" -->';
    }""")
    assert site.get("/page?id=new").text.split() == ["absent", "maybe", "absent"]


@pytest.mark.parametrize("directive, message", [
    ("shmbloom known links $arg_id;", '"known" is not a variable'),
    ("shmbloom $ links $arg_id;", "invalid variable name"),
    ("shmbloom $known ../links $arg_id;", '"../links" is not a filter name'),
    ("shmbloom $known $host $arg_id;", '"$host" is not a filter name'),
    ("shmbloom $known links;", "invalid number of arguments"),
    ("shmbloom $known links $host $arg_id;", 'only "exact" may follow the key'),
    ("shmbloom $known links $no_such;", 'unknown "no_such" variable'),
    ("shmbloom $uri links $arg_id;", 'duplicate "uri" variable'),
    ("shmbloom $known links a; shmbloom $known links b;", 'duplicate "known" variable'),
    ("map $uri $known { default 1; } shmbloom $known links a;", 'duplicate "known" variable'),
    ("server { shmbloom $known links a; }", "not allowed here"),
])
def test_a_bad_directive_is_refused_with_the_cause(configure, name, directive, message):
    result = configure(directive.replace(" links", f" {name}")).test()
    assert result.returncode == 1
    assert message in result.stderr
