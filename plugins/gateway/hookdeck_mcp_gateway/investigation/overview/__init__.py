"""`overview`: where everything that arrived went, and what is wrong.

`survey` counts, in one round of requests. Each module that has a `find` turns the counts into
problems. `answer` ranks them, and fetches the details of those on the page.
"""
