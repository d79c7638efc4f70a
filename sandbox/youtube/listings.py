"""Search results and playlists, in InnerTube's shapes."""

from sandbox.youtube.ranking import rank
from sandbox.youtube.videos import Json, Videos

SEARCH_PAGES = 5
SEARCH_PAGE_SIZE = 20
PLAYLIST_PAGE_SIZE = 100


def search(videos: Videos, query: str, page: int) -> Json:
    """Five pages of results, the first with a live stream and a channel; none for 'nothing at all'."""
    items = [] if "nothing at all" in query else _search_items(videos, query, page)
    sections: list[Json] = [{"itemSectionRenderer": {"contents": items}}]
    if items and page + 1 < SEARCH_PAGES:
        sections.append(_continuation(str(page + 1)))
    if page:
        return {"onResponseReceivedCommands": [{"appendContinuationItemsAction": {"continuationItems": sections}}]}
    listing = {"primaryContents": {"sectionListRenderer": {"contents": sections}}}
    return {"contents": {"twoColumnSearchResultsRenderer": listing}}


def playlist(videos: Videos, playlists: dict[str, list[str]], playlist_id: str, start: int = 0) -> Json:
    if playlist_id not in playlists:
        return {"alerts": [{"alertRenderer": {"type": "ERROR", "text": _text("The playlist does not exist.")}}]}
    video_ids, end = playlists[playlist_id], start + PLAYLIST_PAGE_SIZE
    items = [{"playlistVideoRenderer": _entry(videos, video_id)} for video_id in video_ids[start:end]]
    if end < len(video_ids):
        items.append(_continuation(f"{playlist_id}:{end}"))
    if start:
        return {"onResponseReceivedActions": [{"appendContinuationItemsAction": {"continuationItems": items}}]}
    section = {"itemSectionRenderer": {"contents": [{"playlistVideoListRenderer": {"contents": items}}]}}
    tab = {"tabRenderer": {"selected": True, "content": {"sectionListRenderer": {"contents": [section]}}}}
    return {
        "contents": {"twoColumnBrowseResultsRenderer": {"tabs": [tab]}},
        "metadata": {"playlistMetadataRenderer": {"title": f"Playlist {playlist_id}"}},
    }


def _search_items(videos: Videos, query: str, page: int) -> list[Json]:
    found = rank(videos.searchable(), query)[page * SEARCH_PAGE_SIZE : (page + 1) * SEARCH_PAGE_SIZE]
    items: list[Json] = [{"videoRenderer": _entry(videos, video_id)} for video_id in found]
    if page == 0:
        items.insert(2, {"videoRenderer": _entry(videos, "livestream_") | {"title": _text("Karaoke all night")}})
        items.insert(4, {"channelRenderer": {"channelId": "UC" + "a" * 22, "title": {"simpleText": "Channel"}}})
    return items


def _entry(videos: Videos, video_id: str) -> Json:
    entry: Json = {
        "videoId": video_id,
        "thumbnail": videos.thumbnail(video_id),
        "title": _text(videos.title(video_id)),
        "ownerText": _text(videos.channel(video_id)),
    }
    if video_id == "livestream_":
        return entry | {"thumbnailOverlays": [{"thumbnailOverlayTimeStatusRenderer": {"style": "LIVE"}}]}
    if video_id == "premiere___":
        return entry | {"upcomingEventData": {"startTime": "4102444800"}}
    return entry | {"lengthText": {"simpleText": _clock(videos.seconds(video_id))}}


def _clock(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return f"{hours}:{minutes:02}:{seconds % 60:02}" if hours else f"{minutes}:{seconds % 60:02}"


def _text(text: str) -> Json:
    return {"runs": [{"text": text}]}


def _continuation(token: str) -> Json:
    return {"continuationItemRenderer": {"continuationEndpoint": {"continuationCommand": {"token": token}}}}
