redis: roadie redis
poller: roadie poller
fetch: roadie worker fetch
search: roadie worker search
preview: roadie worker preview
serve: roadie serve
forum: roadie forum
tunnel: roadie tunnel
