"""What a caller of a site needs: the transport, both clients and their schemas."""
