"""Registration of the body to a scan (FACSIMILE §3.3): articulated ICP, then vertex offsets."""
