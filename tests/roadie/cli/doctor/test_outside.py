import socket

import pytest

from roadie.cli.doctor.outside import check_private_address


@pytest.mark.parametrize(
    ("name", "addresses", "advice"),
    [
        ("karaoke.example", ["192.168.1.20"], ["Tell guests to choose Allow"]),
        ("karaoke.example", ["93.184.216.34", "fe80::1%eth0"], ["Tell guests to choose Allow"]),
        ("laptop.tail1.ts.net", ["100.101.102.103"], ["Choose Allow on those"]),
        ("karaoke.example", ["93.184.216.34"], []),
    ],
)
def test_a_name_for_a_private_address_warns_of_chromes_question(monkeypatch, name, addresses, advice):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (it, 0)) for it in addresses])
    findings = list(check_private_address(f"https://{name}"))
    assert [it.fix[: len(advice[0])] for it in findings] == advice
    assert all(it.verdict == "warn" and "local network" in it.text for it in findings)
