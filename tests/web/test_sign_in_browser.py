from codeloupe import Index
from server.configured import READER, TOKENS, app_with
from trees import write_tree


def test_signing_in_returns_to_the_page_and_its_line(browser, serve, tmp_path):
    Index(tmp_path / "index").update(write_tree(tmp_path / "pay", {"a.txt": "one\ntwo\n"}), workers=0)
    text = f"[server]\nprefix = '/code'\n[projects.pay]\nallow = ['ann']\n[access]\nanonymous = true\n{TOKENS}"
    link = serve(app_with(tmp_path / "index", text)) + "/code/xref/pay/a.txt?full=two#2"
    with browser.new_context(http_credentials={"username": "any", "password": READER}) as context:
        page = context.new_page()
        assert page.goto(link).status == 404
        page.click("#sign-in")
        assert page.inner_text("#user").split() == ["Signed", "in", "as", "ann"]
        assert (page.url, "two" in page.inner_text("#src")) == (link, True)
