"""The pages."""

from faultferry.site.console.pages import Pages

pages = Pages()
