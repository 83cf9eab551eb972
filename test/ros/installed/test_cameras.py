"""Cameras that come and go, send rubbish, or keep strange time."""

import copy
import signal
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CompressedImage, Image

from uav_mod.io.bag_topics import COMPRESSED_IMAGE, COMPRESSED_VIDEO, FFMPEG_PACKET
from uav_mod.io.image_messages import decode_image
from uav_mod.results import Status
from uav_mod.ros.message_types import byte_array, message_class, rclpy_builder


def measured(answer):
    return [found for found in answer.objects if found.measured]


def jpeg(image):
    data = cv2.imencode(".jpg", decode_image(image), [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
    return CompressedImage(header=image.header, format="jpeg", data=byte_array(data.ravel()))


def changed(message, **fields):
    message = copy.deepcopy(message)
    for name, value in fields.items():
        setattr(message, name, value)
    return message


def test_the_camera_may_start_late_restart_and_change_its_qos_or_transport(peer, flight):
    images = flight[0]
    peer.node.create_publisher(Image, "elsewhere", 1)
    assert f"{peer.namespace}/elsewhere" in peer.start().warning("nothing publishes it")["message"]
    for image, reliable in zip(images, (True, False, True), strict=False):
        camera = peer.publisher(reliable=reliable)
        peer.ask(camera, image)
        peer.node.destroy_publisher(camera)
    camera = peer.publisher("image/compressed", CompressedImage)
    assert measured([peer.ask(camera, jpeg(image)) for image in images[3:20]][-1])
    peer.warning("set image_transport to compressed")

    camera.publish(changed(jpeg(images[20]), data=jpeg(images[20]).data[:3000]))
    assert peer.warning("dropped a frame")["frames_unusable"] == "1"


def test_silence_is_explained(peer):
    peer.start(image_transport="raw")
    compressed = peer.node.create_publisher(CompressedImage, "image/compressed", 1)
    peer.warning("has only a compressed topic: set image_transport")
    peer.node.destroy_publisher(compressed)
    peer.publisher(reliable=False)
    peer.warning("with_large_images")


def test_bad_frames_are_dropped_with_one_message_for_each_cause(peer, flight):
    images = flight[0]
    camera = peer.start(every_frame=True).publisher()
    bad = {
        "unknown encoding 'h264'": changed(images[0], encoding="h264"),
        "short buffer": changed(images[0], data=images[0].data[:1000]),
        "100000x100000": changed(images[0], width=100_000, height=100_000),
    }
    for image in images[:20]:
        for frame in bad.values():
            camera.publish(frame)
        answer = peer.ask(camera, image)
    assert measured(answer)
    assert [peer.log.count(cause) for cause in bad] == [1, 1, 1]
    assert peer.status(lambda status: status["frames_unusable"] == "60")["faults"] == "0"


def test_loops_new_sizes_and_a_covered_lens_give_no_silence_and_no_false_objects(peer, flight):
    images, builder = flight[0][:20], rclpy_builder()
    camera = peer.start(use_sim_time=True).publisher()  # No /clock ever comes.
    first = [peer.ask(camera, image) for image in images]
    again = [peer.ask(camera, image) for image in images]
    assert [found.box for found in measured(again[-1])] == [found.box for found in measured(first[-1])] != []
    assert not {found.id for found in again[-1].objects} & {found.id for found in first[-1].objects}

    smaller = builder.image(cv2.resize(decode_image(flight[0][20]), (321, 181)), flight[0][20].header)
    assert measured(peer.ask(camera, smaller)) == []
    covered = peer.ask(camera, builder.image(np.zeros((181, 321), np.uint8), flight[0][21].header))
    assert (covered.status, measured(covered)) == (Status.CAMERA_MOTION_LOST, [])
    peer.warning("camera motion lost")


def test_frames_without_a_stamp_are_timed_by_their_arrival(peer, flight):
    from rosgraph_msgs.msg import Clock

    camera = peer.start(use_sim_time=True, remap={"/clock": "clock"}).publisher()
    clock = peer.publisher("clock", Clock)
    answers = []
    for image in flight[0][:20]:
        clock.publish(Clock(clock=image.header.stamp))
        peer.set("min_score", 0.5)  # A round trip, by the end of which the node has read the clock.
        image.header.stamp = Time()
        answers.append(peer.ask(camera, image))
    assert measured(answers[-1])
    assert answers[-1].header.stamp == Time()
    peer.warning("images have no stamp")


def video_packets(images):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = images[0].width, images[0].height, "yuv420p"
    encoder.time_base, encoder.options = Fraction(1, 30), {"tune": "zerolatency", "crf": "12", "g": "8"}
    pictures = (av.VideoFrame.from_ndarray(decode_image(image).copy(), format="bgr24") for image in images)
    return [byte_array(np.frombuffer(bytes(encoder.encode(picture)[0]), np.uint8)) for picture in pictures]


def test_video_packets_of_each_type_are_all_decoded_though_frames_are_skipped(peer, flight):
    images, packets = flight[0], video_packets(flight[0])
    forms = {
        ("image", COMPRESSED_IMAGE): lambda header: {"header": header, "format": "h264"},
        ("image/ffmpeg", FFMPEG_PACKET): lambda header: {"header": header, "encoding": "libx264"},
        ("image", COMPRESSED_VIDEO): lambda header: {
            "timestamp": header.stamp,
            "frame_id": header.frame_id,
            "format": "h264",
        },
    }
    peer.start()
    for (topic, type_name), fields in forms.items():
        pytest.importorskip(f"{type_name.partition('/')[0]}.msg")
        kind = message_class(type_name)
        camera = peer.publisher(topic, kind)
        peer.objects.clear()
        for image, packet in list(zip(images, packets, strict=True))[3:]:
            camera.publish(kind(data=packet, **fields(image.header)))
        peer.wait(lambda: peer.objects and peer.objects[-1].header == images[-1].header)
        assert peer.objects[0].header in [image.header for image in images[8:]]
        peer.node.destroy_publisher(camera)
    status = peer.status()
    assert int(status["frames_skipped"]) > 0 and status["frames_unusable"] == str(5 * len(forms))


def test_a_frozen_camera_and_an_overrun_queue_are_reported(peer, flight):
    camera = peer.start().publisher()
    for image in flight[0][:12]:
        peer.ask(camera, image)
    peer.wait(lambda: peer.ask(camera, flight[0][11]).status == peer.objects[-1].STATUS_FROZEN)
    assert measured(peer.objects[-1]) == []
    received = int(peer.warning("picture is frozen")["frames_received"])

    small = rclpy_builder().image(np.zeros((40, 40), np.uint8), flight[0][12].header)
    peer.process.send_signal(signal.SIGSTOP)
    for _ in range(50):
        camera.publish(small)
    peer.process.send_signal(signal.SIGCONT)
    counters = "frames_received", "frames_overwritten", "frames_lost_in_transport"
    status = peer.status(lambda status: sum(int(status[name]) for name in counters) >= received + 50)
    assert sum(int(status[name]) for name in counters) == received + 50
