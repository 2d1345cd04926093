"""A console as a browser without scripts sees it."""

import html
import re
import ssl

import httpx

NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # or each client would load every authority's certificate


class Browser(httpx.Client):
    def __init__(self, site, token=None):
        super().__init__(base_url=f"{site.url}/console", timeout=60, trust_env=False, verify=NO_TLS)
        self.signed_in = self.post("/sign-in", data={"token": token or site.token})
        self.csrf = re.search(r'name="csrf" value="(\w+)"', self.get("/", follow_redirects=True).text)[1]

    def submit(self, path, files=None, headers=None, **fields):
        return self.post(path, data={"csrf": self.csrf} | fields, files=files, headers=headers)

    def text_of(self, path):
        return html.unescape(self.get(path).raise_for_status().text)


def errors_in(response):
    return {about: html.unescape(text) for about, text in re.findall(r'data-about="(.*?)">([^<]*)', response.text)}
