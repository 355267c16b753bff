"""Which environments exist, and how to make, try and step them. No torch."""
