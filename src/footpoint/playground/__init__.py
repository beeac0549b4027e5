"""An interactive page on loopback: `scene` fits what the page shows, `server` serves it, and page/ is the page."""
